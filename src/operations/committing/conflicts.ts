import { readAttribute } from '../../git/attributes.js'
import { decodeName, IndexFile } from '../../git/files/index-file.js'
import type { Repository } from '../../git/repository/repository.js'
import { listSome } from '../../output/text.js'

export async function conflictedFiles(repo: Repository): Promise<string[]> {
  return [...(await IndexFile.read(repo)).list('conflicted').keys()].map(decodeName)
}

/** A file whose merge driver is switched off conflicts without markers, which needs saying. */
export async function mergeDriverHint(repo: Repository, conflicts: string[]): Promise<string> {
  const drivers = repo.config.subsections('merge')
  const driven =
    drivers.length === 0
      ? []
      : [...(await readAttribute(repo, 'merge', conflicts))].filter(([, name]) => drivers.includes(name))
  return driven.length === 0
    ? ''
    : ` ${listSome(driven.map(([path]) => path))}: needs a merge driver, which the gateway does not run.`
}
