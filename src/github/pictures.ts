import { imageMeta } from 'image-meta';
import type { Picture } from '../agents/briefing.ts';
import { messageOf } from '../goal/errors.ts';
import { imagesIn } from '../text/clean.ts';
import type { GitHub } from './client.ts';

const MAX_PICTURES = 6;
const MAX_BYTES = 3_700_000;
const MAX_SIDE = 8000;
const TYPES: Record<string, Picture['type']> = {
  png: 'image/png',
  jpg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
};
/** Where uploads live. Other paths on GitHub hold repositories' files, which their owners can change at any time. */
const UPLOAD =
  /^\/(?:\w+|user-attachments\/assets|[^/]+\/[^/]+\/assets\/\d+|(?:storage\/)?user\/\d+\/files)\/(?:\d+-)?([\da-f-]{36})(?:\.\w+)?$/i;
const IMAGE_HOSTS = ['github.com', 'user-images.githubusercontent.com', 'private-user-images.githubusercontent.com'];
const FULL = { mediaType: { format: 'full' } };

/** The approved text of the thread's body, or of the comment with this id. */
export interface Illustrated {
  text: string;
  comment?: number;
}

/** Downloads attachments, and nothing else: the harness fetches no address that a stranger chose. */
export async function loadPictures(
  github: GitHub,
  number: number,
  sources: Illustrated[],
  note: (text: string) => void,
): Promise<Picture[]> {
  const all = sources.flatMap((source) => imagesIn(source.text).map((url) => ({ source, url })));
  // A reply that quotes a screenshot shows it again.
  const seen = new Set<string>();
  const found = all.filter(({ url }) => !seen.has(url) && seen.add(url));
  if (found.length > MAX_PICTURES) note(`Only the first ${MAX_PICTURES} of ${found.length} images were looked at.`);
  const pictures = await Promise.all(
    found.slice(0, MAX_PICTURES).map(async ({ source, url }, index) => {
      try {
        return [await download(await addressOf(github, number, source, url))];
      } catch (error) {
        note(`Image ${index + 1} in the thread was skipped: ${messageOf(error)}.`);
        return [];
      }
    }),
  );
  return pictures.flat();
}

/** A private attachment opens only through the signed address in the rendered body. */
async function addressOf(
  { api, repo, serverUrl }: GitHub,
  number: number,
  { comment }: Illustrated,
  url: string,
): Promise<string> {
  const id = uploadId(url, serverUrl);
  if (!id) throw new Error('it is not attached on GitHub');
  const { data } = comment
    ? await api.issues.getComment({ ...repo, comment_id: comment, ...FULL })
    : await api.issues.get({ ...repo, issue_number: number, ...FULL });
  const rendered = [...(data.body_html ?? '').matchAll(/<img [^>]*?src="(http[^"]+)"/g)].map((match) =>
    (match[1] as string).replaceAll('&amp;', '&'),
  );
  return rendered.find((candidate) => uploadId(candidate, serverUrl) === id) ?? url;
}

function uploadId(url: string, serverUrl: string): string | undefined {
  if (!URL.canParse(url)) return undefined;
  const [{ hostname, pathname }, server] = [new URL(url), new URL(serverUrl).hostname];
  return [...IMAGE_HOSTS, server, `media.${server}`].includes(hostname) ? UPLOAD.exec(pathname)?.[1] : undefined;
}

async function download(url: string): Promise<Picture> {
  const response = await fetch(url, { signal: AbortSignal.timeout(20_000) });
  if (!response.ok) throw new Error(`its download gave HTTP ${response.status}`);
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new Error(`it is larger than ${MAX_BYTES / 1e6} MB`);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  const { type = '', width = 0, height = 0 } = imageMeta(bytes);
  if (!TYPES[type]) throw new Error('it is no PNG, JPEG, GIF or WebP image');
  if (Math.max(width, height) > MAX_SIDE) throw new Error(`it is over ${MAX_SIDE} pixels a side`);
  return { type: TYPES[type], base64: bytes.toString('base64') };
}
