import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { withScratchFolder } from '../files/scratch.js'
import { readIfFile } from '../files/stamps.js'
import { hideKeyLikeLines } from '../output/private-keys.js'
import { collect } from './process/run.js'
import type { PathChoice } from './repository/paths.js'
import { pathspec } from './repository/paths.js'
import type { Repository } from './repository/repository.js'

export interface Versions {
  /** Ids. What `base` has belongs to neither version. */
  base: string
  before: string
  after: string
  paths: PathChoice[]
}

/**
 * Two versions of a branch, commit by commit. The `git log` inside would run textconv programs, so git gets a
 * stand-in repository that has the objects and nothing else: no configuration, attributes or notes.
 */
export function rangeDiff(
  repo: Repository,
  { base, before, after, paths }: Versions,
  patches: boolean,
): Promise<string> {
  const { commonDir, objectFormat } = repo.layout
  return withScratchFolder((folder) => {
    const gitDir = join(folder, '.git')
    mkdirSync(join(gitDir, 'refs'), { recursive: true })
    writeFileSync(join(gitDir, 'HEAD'), 'ref: refs/heads/none\n')
    writeFileSync(
      join(gitDir, 'config'),
      `[core]\nrepositoryFormatVersion=1\n[extensions]\nobjectFormat=${objectFormat}\n`,
    )
    if (repo.layout.shallow) writeFileSync(join(gitDir, 'shallow'), readIfFile(join(commonDir, 'shallow')) ?? '')
    const env = { GIT_DIR: gitDir, GIT_WORK_TREE: folder, GIT_OBJECT_DIRECTORY: join(commonDir, 'objects') }
    const args = [
      ...(patches ? [] : ['--no-patch']),
      `${base}..${before}`,
      `${base}..${after}`,
      '--',
      ...paths.map(pathspec),
    ]
    return collect({ ...repo.launch('range-diff', args, { env }), cwd: folder }, repo.context).then(({ stdout }) =>
      hideKeyLikeLines(stdout),
    )
  })
}
