import { GatewayError } from '../../errors.js'
import type { PullRequest } from '../../forge/forge.js'
import type { ForgeSettings } from '../../forge/settings.js'
import { isAncestor } from '../../git/merge.js'
import { shortName } from '../../git/refs.js'
import { Repository } from '../../git/repository/repository.js'
import { findCommit } from '../../git/revisions.js'
import type { Update } from '../../outgoing/brought.js'
import { findEnded, findOpen, getPullRequest } from './find.js'
import { openHosted } from './hosted.js'
import { sourcesOf } from './source.js'

/** Gitea lists all branches' pull requests together, this many to a page. */
const MOST_LOOKED_AT = 50
/** A silent API must not hold up the answer to a push. */
const PATIENCE_SECONDS = 3

/** A warning for a push that has come too late for its pull request. */
export async function warningIfMerged(
  repo: Repository,
  fallback: ForgeSettings | undefined,
  remote: string,
  { ref, before, commit }: Update,
): Promise<string | undefined> {
  if (!commit || !ref.startsWith('refs/heads/')) return undefined
  const pull = await mergedAlready(repo, fallback, { remote, branch: shortName(ref), commit, isNew: before === null })
  return (
    pull &&
    `Pull request #${pull.number} is merged already, so ${pull.base} does not get what was pushed to '${shortName(ref)}' now.`
  )
}

interface PushedBranch {
  remote: string
  branch: string
  commit: string
  /** The remote did not have the branch. Its name may then be an old one that is used again. */
  isNew: boolean
}

/** The push has happened, so a failure gives none. */
async function mergedAlready(
  repo: Repository,
  fallback: ForgeSettings | undefined,
  { remote, branch, commit, isNew }: PushedBranch,
): Promise<PullRequest | undefined> {
  if (!repo.settings.forge && !fallback) return undefined
  const hasty = { ...repo.context, stallSeconds: PATIENCE_SECONDS }
  try {
    const hosted = await openHosted(new Repository(repo.layout, repo.grant, repo.directory, hasty), fallback)
    const source = (await sourcesOf(hosted, branch)).find((one) => one.remote === remote)
    const ended = source && (await findEnded(hosted, source, { most: MOST_LOOKED_AT, onlyMerged: true }))
    if (!source || !ended || (await findOpen(hosted, source, ended.base))) return undefined
    if (!isNew) return ended
    const { head } = await getPullRequest(hosted, ended.number)
    return (await findCommit(repo, head)) && (await isAncestor(repo, head, commit)) ? ended : undefined
  } catch (error) {
    if (error instanceof GatewayError) return undefined
    throw error
  }
}
