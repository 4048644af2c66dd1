import type { Env } from './workspace/git.ts';

/** Node's `fetch` ignores the proxy that a runner is configured with, unless it is told. */
export async function useProxy(env: Env): Promise<void> {
  if (!(env.https_proxy || env.HTTPS_PROXY || env.http_proxy || env.HTTP_PROXY)) return;
  // Undici is CommonJS, so a chunk that holds it has only a default export.
  const undici = (await import('undici')).default as unknown as typeof import('undici');
  undici.setGlobalDispatcher(new undici.EnvHttpProxyAgent());
}
