import { join } from 'node:path'
import { GatewayError } from '../errors.js'
import { splitFields } from './process/records.js'
import { collect } from './process/run.js'
import { repositoryPath } from './repository/paths.js'
import type { Repository } from './repository/repository.js'

export interface GitPatch {
  /** One character for each byte. */
  text: string
  /** How many leading folders of its paths, such as `a/`, are not part of them. */
  strip: number
}

const flagsFor = ({ strip }: GitPatch): string[] => [
  `-p${strip}`,
  '--unidiff-zero',
  '--whitespace=nowarn',
  '--no-ignore-whitespace',
]

/** Every path that a patch reads or writes, from the top, and for each of its files the two names. */
export async function pathsInPatch(
  repo: Repository,
  patch: GitPatch,
): Promise<{ paths: string[]; files: { path: string; source: string }[] }> {
  // Of a rename or a copy, git names only the side that it would write.
  const list = (...direction: string[]): Promise<string> =>
    repo.text('apply', [...flagsFor(patch), '--numstat', '-z', ...direction], {
      input: Buffer.from(patch.text, 'latin1'),
    })
  const lists = await Promise.all([list(), list('--reverse')]).catch((error) => {
    throw error instanceof GatewayError && error.code === 'git_failed'
      ? new GatewayError('invalid_value', `Invalid patch: ${error.message}`)
      : error
  })
  const [written = [], read = []] = lists.map((rows) => splitFields(rows).map((row) => row.replace(/^\S+\t\S+\t/, '')))
  const paths = [...new Set([...written, ...read])]
  const odd = paths.find((path) => repositoryPath(repo, path, repo.top) !== path)
  if (odd)
    throw new GatewayError(
      'invalid_value',
      `Invalid patch: '${odd}' is not a plain path from the top of the repository.`,
    )
  // Git reverses the order of the files too.
  return { paths, files: written.map((path, at) => ({ path, source: read.at(-1 - at) ?? path })) }
}

/** Applies a patch to the files of a stand-in working tree, byte for byte. */
export async function applyInFolder(repo: Repository, patch: GitPatch, folder: string): Promise<void> {
  const launch = repo.launch('apply', flagsFor(patch), {
    input: Buffer.from(patch.text, 'latin1'),
    env: { GIT_WORK_TREE: folder, GIT_INDEX_FILE: join(folder, '.git/no-index') },
    overrides: [
      ['core.autocrlf', 'false'],
      ['core.fileMode', 'true'],
      ['core.attributesFile', '/dev/null'],
    ],
  })
  await collect({ ...launch, cwd: folder }, repo.context)
}
