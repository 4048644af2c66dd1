import { EnvHttpProxyAgent, setGlobalDispatcher } from 'undici';
import type { Env } from './workspace/git.ts';

/** Node's `fetch` ignores the proxy that a runner is configured with, unless it is told. */
export function useProxy(env: Env): void {
  if (!(env.https_proxy || env.HTTPS_PROXY || env.http_proxy || env.HTTP_PROXY)) return;
  setGlobalDispatcher(new EnvHttpProxyAgent());
}
