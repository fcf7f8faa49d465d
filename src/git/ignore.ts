import { GatewayError } from '../errors.js'
import { listSome } from '../output/text.js'
import { encodeName, IndexFile } from './files/index-file.js'
import { privacyTest } from './files/private-files.js'
import { joinFields, splitFields } from './process/records.js'
import { literal } from './repository/paths.js'
import type { Repository } from './repository/repository.js'

/** Those of these paths that git ignores, or did until a caller changed the rules. A tracked file never counts. */
export async function ignoredAmong(repo: Repository, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return []
  // A write may change the rules meanwhile, in either direction.
  const wasPrivate = privacyTest(repo)
  // With `./`, a leading colon is part of the name.
  const input = joinFields(paths.map((path) => `./${path}`))
  const ignored = new Set(splitFields(await repo.text('check-ignore', ['-z', '--stdin'], { input, okCodes: [1] })))
  const isPrivate = privacyTest(repo)
  const index = (wasPrivate || isPrivate) && (await IndexFile.read(repo))
  return paths.filter(
    (path) => ignored.has(`./${path}`) || ((wasPrivate?.(path) || isPrivate?.(path)) && !index?.at(encodeName(path))),
  )
}

/** For files that a write would replace or begin to track. An ignored file is a person's, and may exist nowhere else. */
export async function requireNoneIgnored(repo: Repository, paths: string[], fate = 'overwritten'): Promise<void> {
  const ignored = await ignoredAmong(repo, paths)
  if (ignored.length === 0) return
  throw new GatewayError(
    'would_lose_work',
    `These ignored files would be ${fate}: ${listSome(ignored)}. Nothing was changed. Ask their owner to move them away.`,
  )
}

export async function isIgnored(repo: Repository, path: string): Promise<boolean> {
  return (await ignoredAmong(repo, [path])).length > 0
}

/** Ignored files under a path, and wholly ignored folders as one entry each. */
export async function listIgnored(repo: Repository, path = ''): Promise<string[]> {
  return splitFields(
    await repo.text('ls-files', [
      '-z',
      '--others',
      '--ignored',
      '--exclude-standard',
      '--directory',
      '--',
      literal(path),
    ]),
  )
}
