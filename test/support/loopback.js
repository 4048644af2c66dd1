import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

/** Serves `handle(request, response, body)` on loopback. A handler's own crash goes to `onCrash` and gives 500. */
export async function serve(handle, onCrash) {
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    try {
      await handle(request, response, body);
    } catch (error) {
      onCrash(`${request.method} ${request.url} crashed the stand-in: ${error.stack}`);
      if (response.headersSent) response.destroy();
      else sendJson(response, 500, { message: String(error) });
    }
  });
  // An idle connection that the server closes can race with the client's next request.
  server.keepAliveTimeout = 0;
  server.on('connection', (socket) => socket.unref());
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const { port } = server.address();
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { port, url: `http://127.0.0.1:${port}`, close };
}

export function sendJson(response, status, body, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json; charset=utf-8', ...headers });
  response.end(JSON.stringify(body));
}
