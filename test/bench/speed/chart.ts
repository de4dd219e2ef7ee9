import type { Figures } from "./load.js";
import { whole } from "./report.js";

const PANEL = { width: 400, height: 150, labels: 125, longestBar: 210 };
const ROW_HEIGHT = 26;
const HEADING_HEIGHT = 36;

interface Panel {
  readonly title: string;
  readonly figures: readonly Figures[];
}

/** Throughput as bars, in two columns of panels. Each panel has its own scale, from zero. */
export function barChart(panels: readonly Panel[]) {
  const width = 2 * PANEL.width;
  const height = HEADING_HEIGHT + Math.ceil(panels.length / 2) * PANEL.height;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="13" fill="#1f2328">`,
    `<rect width="100%" height="100%" fill="#fff"/>`,
    `<text x="16" y="24">Durable operations a second. Longer is faster, and each panel has its own scale.</text>`,
    ...panels.flatMap(panel),
    "</svg>\n",
  ].join("\n");
}

function panel({ title, figures }: Panel, index: number) {
  const x = (index % 2) * PANEL.width;
  const y = HEADING_HEIGHT + Math.floor(index / 2) * PANEL.height;
  const fastest = Math.max(...figures.map(({ perSecond }) => perSecond));
  const bars = figures.flatMap(({ name, perSecond }, place) => {
    const top = 32 + place * ROW_HEIGHT;
    const length = Math.round((PANEL.longestBar * perSecond) / fastest);
    const colour = name.startsWith("AAR") ? "#0969da" : "#afb8c1";
    return [
      `<text x="16" y="${top + 14}">${name}</text>`,
      `<rect x="${PANEL.labels}" y="${top}" width="${length}" height="19" fill="${colour}"/>`,
      `<text x="${PANEL.labels + length + 6}" y="${top + 14}">${whole(perSecond)}</text>`,
    ];
  });
  return [
    `<g transform="translate(${x} ${y})">`,
    `<text x="16" y="20" font-weight="bold">${title}</text>`,
    ...bars,
    "</g>",
  ];
}
