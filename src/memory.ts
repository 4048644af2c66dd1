import { setFlagsFromString } from 'node:v8';

const FLAGS = [
  // The young generation would grow to 32 MB or more.
  '--semi-space-growth-factor=1',
  // On a large machine, the old one may reach four times its live size before it is collected.
  '--heap-growing-percent=30',
  // Optimising the HTTP parser behind `fetch`, which is WebAssembly, takes over 20 MB.
  '--no-wasm-tier-up',
  '--no-wasm-dynamic-tiering',
];

/** V8 spends memory on speed, which a program that mostly waits has no use for. Call this before loading the rest. */
export function keepHeapSmall(): void {
  for (const flag of FLAGS) setFlagsFromString(flag);
}
