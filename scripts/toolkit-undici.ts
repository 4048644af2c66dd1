// What the Actions toolkit gets when it imports undici, which is 400 KB and which it uses only to send `fetch` through
// a proxy. Node's own `fetch` already goes through that proxy (src/network.ts), so the toolkit's dispatcher is set aside.

export class ProxyAgent {}

export function fetch(url: string, init?: RequestInit): Promise<Response> {
  return globalThis.fetch(url, { ...init, dispatcher: undefined });
}
