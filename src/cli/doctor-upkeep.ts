import type { Config } from '../config/config.js'
import { diskSpace, requireRoom } from '../files/disk.js'
import { trackingPrefix } from '../git/fetch.js'
import { branchRef } from '../git/refs.js'
import type { Repository } from '../git/repository/repository.js'
import { findCommit } from '../git/revisions.js'
import { ORIGIN } from '../operations/managed/purged.js'
import { obstacleTo, standingOf, whyBehind, whyOutOfTouch } from '../operations/managed/standing.js'
import { remoteDefaultRef } from '../operations/remotes/defaults.js'
import { brokenWorktrees } from '../operations/worktrees/broken-worktrees.js'
import { guardsBranch } from '../outgoing/approval-rules.js'
import { listSome } from '../output/text.js'
import type { Check } from './doctor-check.js'

type InRepository = (check: (repo: Repository) => string | Promise<string>) => Check['run']

/** What goes wrong in a repository with time, or with a restore. */
export function* upkeepChecks(
  config: Config,
  { path, name = path, settings }: Config['policy']['roots'][number],
  inRepository: InRepository,
): Generator<Check> {
  yield {
    subject: `worktrees of ${name}`,
    mend: `In ${path}, run 'git worktree repair' with the path of each that has moved. For one that is gone, restore it or run 'git worktree prune'.`,
    run: inRepository(async (repo) => {
      const broken = await brokenWorktrees(repo)
      if (broken.length > 0) throw new Error(listSome(broken))
      return 'none is broken'
    }),
  }
  if (settings?.url) {
    yield {
      subject: `checkout of ${name}`,
      mend: `Move the work in ${path} to a branch or a stash, or discard it, and leave the followed branch checked out. The next scheduled fetch then catches up. 'git-mcp-gateway resync ${name}' does it all at once, and can be undone.`,
      run: inRepository(async (repo) => {
        const behind = await whyBehind(repo)
        if (!behind) return 'is where the last fetch left its branch'
        if (await onlyAwaitsFetch(repo)) return 'is behind until the next scheduled fetch, and nothing holds it back'
        throw new Error(behind)
      }),
    }
  }
  if (settings?.approval?.branches) {
    yield {
      subject: `approval in ${name}`,
      mend: 'If the default branch was renamed, put its new name into approval.branches.',
      run: inRepository(checkGuard),
    }
  }
  if (settings?.url || config.policy.mode.endsWith('write')) {
    yield {
      subject: `disk of ${name}`,
      mend: 'Make room, or lower --max-total-snapshot-bytes and set --remove-idle-worktrees.',
      run() {
        requireRoom(path, config.gateway.tools.minFreeBytes)
        const disk = diskSpace(path)
        return disk ? `${Math.floor(disk.free / 1024 ** 2)} MB are free` : 'it reports no size'
      },
    }
  }
}

/** A caller's own fetch leaves the checkout behind for a while, which is no fault. */
async function onlyAwaitsFetch(repo: Repository): Promise<boolean> {
  const standing = await standingOf(repo)
  if (!standing || standing.head === standing.tip || whyOutOfTouch(repo)) return false
  return (await obstacleTo(repo, standing)) === undefined
}

/** Approval goes by name, so a rename at the host leaves the default branch unguarded. */
async function checkGuard(repo: Repository): Promise<string> {
  const { approval } = repo.settings
  const prefix = trackingPrefix(ORIGIN)
  const branch = (await remoteDefaultRef(repo, ORIGIN))?.slice(prefix.length)
  if (branch === undefined) return `${ORIGIN} has no known default branch`
  if (guardsBranch(approval, branchRef(branch))) return `guards the default branch ${branch}`
  for (const name of approval?.branches?.filter((pattern) => !/[*?!{[]/.test(pattern)) ?? []) {
    if (await findCommit(repo, prefix + name)) continue
    throw new Error(`The list names ${name}, which ${ORIGIN} lacks, while the default branch ${branch} is not guarded.`)
  }
  return `does not guard the default branch ${branch}`
}
