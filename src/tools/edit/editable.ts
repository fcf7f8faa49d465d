import { join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { isWithin, realPath } from '../../files/paths.js'
import { entryAt } from '../../files/stamps.js'
import { ignoredAmong } from '../../git/ignore.js'
import type { Repository } from '../../git/repository/repository.js'
import { nameKeys } from '../../git/repository/spelling.js'
import { Draft, notAFile } from '../../operations/editing/draft.js'
import type { ToolContext } from '../context.js'
import { optionalNonEmpty } from '../schemas.js'
import { ignoredFile, locateFile, workingFile } from '../working-file.js'
export const ExpectedBlob = optionalNonEmpty("The file's blob id when you read it; refused if it has changed since")

/** The file changes of one call: each path is held to the rules, and all lie in one worktree. */
export class Edits {
  readonly context: ToolContext
  #draft: Draft | undefined

  constructor(context: ToolContext) {
    this.context = context
  }

  /** It exists once a path has been named. */
  get draft(): Draft {
    return this.#draft as Draft
  }

  /** A caller's path as the draft knows it, if it may be written and the disk still has what the caller saw there. */
  async path(
    given: string,
    { followLink = true, expectedBlob = undefined as string | undefined } = {},
  ): Promise<string> {
    const { context } = this
    const { repo, path, absolute } = await workingFile(context, given, followLink)
    this.#draft ??= new Draft(repo, context.settings.maxFileBytes)
    // Its worktree's lock is what the write takes.
    if (repo.layout.commonDir !== context.repo.layout.commonDir || repo.top !== this.draft.repo.top)
      throw refusal(given, `belongs to the repository ${repo.top}. Pass that as repo_path`)
    requireNoProgram(repo, absolute, given)
    if (expectedBlob === undefined) return path
    const id = (await this.draft.read(path))?.id
    if (expectedBlob.length >= 7 && id?.startsWith(expectedBlob.toLowerCase())) return path
    throw new GatewayError(
      'wrong_state',
      `'${given}' has changed since you read it: expected_blob is stale. Read it again. Nothing was written.`,
    )
  }

  /** The same rules for the files of a folder, with one question to git for all. */
  async requireWritable(paths: string[]): Promise<void> {
    const { repo } = this.draft
    for (const path of paths) {
      const file = await locateFile(this.context, join(repo.top, path), false)
      if (file.repo.top !== repo.top || file.path !== path || entryAt(join(file.absolute, '.git')))
        throw refusal(path, 'is in a repository of its own, or behind a link')
      requireNoProgram(repo, file.absolute, path)
    }
    const [ignored] = await ignoredAmong(repo, paths)
    if (ignored !== undefined) throw ignoredFile(ignored)
  }

  /** The file's bytes, one character each. Undefined when there is none. */
  async raw(path: string): Promise<string | undefined> {
    if (!(await this.draft.file(path)) && (await this.draft.filesIn(path)).length > 0) throw notAFile(path)
    return (await this.draft.bytes(path))?.toString('latin1')
  }
}

/** Writing there would get a program run. */
function requireNoProgram(repo: Repository, absolute: string, given: string): void {
  const key = nameKeys(repo)
  if (repo.settings.hooks && isWithin(key(realPath(repo.hookDirectory)), key(absolute)))
    throw refusal(given, 'is in the directory of hooks that the gateway runs')
  if (repo.config.includes.some(({ path }) => key(realPath(path)) === key(absolute)))
    throw refusal(given, "is included in git's configuration")
}

function refusal(given: string, reason: string): GatewayError {
  return new GatewayError('path_not_allowed', `Path '${given}' ${reason}.`)
}
