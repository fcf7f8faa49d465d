import { join } from 'node:path'
import type { Repository } from './repository/repository.js'

/** Writes `<base>-<hash>.pack` and its index, from object ids or from all that revisions reach. */
export async function packObjects(
  repo: Repository,
  base: string,
  names: string[],
  as: 'objects' | 'revisions',
): Promise<void> {
  if (names.length === 0) return
  const args = ['--quiet', '--window=0', '--compression=1', ...(as === 'revisions' ? ['--revs'] : []), base]
  await repo.run('pack-objects', args, { input: `${names.join('\n')}\n` })
}

const MOST_LOOSE = 100
const MOST_LOOSE_BYTES = 8 * 1024 ** 2

/** Copies what the tips reach and `known` does not. As after a fetch, a few objects stay loose, or packs would pile up. */
export async function copyObjects(
  from: Repository,
  to: Repository,
  { tips, known, objects, bytes: size }: { tips: string[]; known: string[]; objects: number; bytes: number },
): Promise<void> {
  const input = [...tips, ...known.map((id) => `^${id}`), ''].join('\n')
  const flags = ['--quiet', '--revs', '--delta-base-offset']
  if (objects <= MOST_LOOSE && size <= MOST_LOOSE_BYTES) {
    const { bytes } = await from.run('pack-objects', [...flags, '--window=0', '--stdout'], { input })
    await to.run('unpack-objects', ['-q'], { input: bytes })
  } else
    await from.run('pack-objects', [...flags, '--non-empty', join(to.layout.commonDir, 'objects/pack/pack')], { input })
}
