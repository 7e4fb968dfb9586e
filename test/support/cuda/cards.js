// The model's cards, and which of them CUDA_VISIBLE_DEVICES leaves.

function completeCard(card, place, memoryBytes) {
  const digits = (place + 1).toString(16).padStart(2, "0");
  return {
    uuid: `GPU-${digits.repeat(4)}-0000-4000-8000-${digits.repeat(6)}`,
    name: "Model Card",
    pciAddress: `00ff:${digits}:00.0`,
    memoryBytes,
    isIntegrated: false,
    capability: 90,
    multiprocessors: 2,
    ...card,
  };
}

/** As the driver reads the variable: ordinals or the beginnings of UUIDs, up to the first that names no card. */
function leftBy(visibleDevices, cards) {
  const visible = [];
  for (const entry of visibleDevices.split(",")) {
    const card = /^\d+$/.test(entry) ? cards[Number(entry)] : cards.find(({ uuid }) => entry && uuid.startsWith(entry));
    if (!card) break;
    visible.push(card);
  }
  return visible;
}

export function visibleCards({ cards = 1, memoryBytes = 2 ** 31, visibleDevices }) {
  const described = Array.isArray(cards) ? cards : Array.from({ length: cards });
  const all = described.map((card, place) => completeCard(card, place, memoryBytes));
  const visible = visibleDevices === undefined ? all : leftBy(visibleDevices, all);
  return visible.map((card, ordinal) => Object.assign({ ordinal }, card));
}
