export const dollars = (usd) => `$${usd.toFixed(3)}`;
export const whole = (value, unit) => `${Math.round(value)} ${unit}`;
export const named = (entry) => (entry === 'cli' ? 'CLI' : entry);

export function table(head, rows) {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** A figure, and the `most` that it should be, if it has a target. */
export function goal(measure, value, { most, unit, digits = 0 }) {
  const show = (number, places) => [number.toLocaleString('en-US', places), unit].filter(Boolean).join(' ');
  const figure = show(value, { minimumFractionDigits: digits, maximumFractionDigits: digits });
  const target = most === undefined ? ['', ''] : [show(most), value <= most ? 'yes' : '**no**'];
  return { value, row: [measure, figure, ...target] };
}
