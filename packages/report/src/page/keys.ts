export const ZOOM_STEP = 2;
export const PAN_STEP = 120;

function isForBrowser({ key, target, ctrlKey, metaKey, altKey, shiftKey }: KeyboardEvent): boolean {
  const isTyping = target instanceof HTMLInputElement && target.type !== "checkbox";
  // Shift is needed to type some characters, but with an arrow it selects text.
  return isTyping || ctrlKey || metaKey || altKey || (shiftKey && key.length > 1);
}

/** Makes the keys work wherever the focus is. A button that names one of them in its `data-key` does the same. */
export function bindKeys(actions: Readonly<Record<string, () => void>>): void {
  document.addEventListener("keydown", (event) => {
    if (isForBrowser(event) || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
  for (const button of document.querySelectorAll<HTMLElement>("[data-key]")) {
    button.addEventListener("click", actions[button.dataset.key as string]);
  }
}
