import { Type } from 'typebox'
import { type BranchActivity, listBranchActivity } from '../../git/branch-activity.js'
import { currentBranch, shortName } from '../../git/refs.js'
import { headCommit } from '../../git/revisions.js'
import { mergedTips } from '../../operations/reading/merged.js'
import { toSeconds } from '../../time.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath, optionalCount, optionalFlag } from '../schemas.js'
import { Cuts } from './cuts.js'

const LONG_LIVED = ['main', 'master', 'develop']
const MAX_LOCAL = 200
const MAX_REMOTE = 20

export const detectStaleBranches = defineTool({
  name: 'detect_stale_branches',
  description:
    'Branches that are merged into HEAD, by squash or rebase too, or have had no commit for a while. Deletes nothing.',
  effect: 'read',
  input: Type.Object({
    days_inactive: optionalCount('Default 30', 36_500),
    include_remote: optionalFlag('Default true'),
    repo_path: OptionalRepoPath,
  }),
  async run({ days_inactive = 30, include_remote = true }, context) {
    const { repo } = context
    const head = await headCommit(repo)
    const [current = '', local, remote] = await Promise.all([
      currentBranch(repo),
      listBranchActivity(repo, 'refs/heads/'),
      listBranchActivity(repo, 'refs/remotes/'),
    ])
    const remotes = repo.config.subsections('remote').sort((a, b) => b.length - a.length)
    const withoutRemote = (ref: string): string => {
      const name = shortName(ref)
      // A remote's own name can hold a slash.
      return name.slice((remotes.find((known) => name.startsWith(`${known}/`))?.length ?? name.indexOf('/')) + 1)
    }
    const defaults = remote.filter(({ symref }) => symref !== '').map(({ symref }) => withoutRemote(symref))
    const kept = new Set([...LONG_LIVED, ...defaults])
    const threshold = toSeconds(new Date()) - days_inactive * 86_400
    const isInactive = ({ time, symref }: BranchActivity): boolean => symref === '' && Number(time) < threshold
    const isDisposable = ({ ref }: BranchActivity): boolean => shortName(ref) !== current && !kept.has(shortName(ref))

    const disposable = local.filter(isDisposable)
    const how = head
      ? await mergedTips(
          repo,
          disposable.map(({ id }) => id),
          head,
        )
      : undefined
    const merged = disposable.filter(({ id }) => how?.has(id))
    const inactiveLocal = disposable.filter(isInactive)
    const inactiveRemote = include_remote
      ? remote.filter(isInactive).filter(({ ref }) => !kept.has(withoutRemote(ref)))
      : []
    if (repo.layout.shallow)
      context.partial(0.7, 'This is a shallow clone: a branch merged before its cut looks unmerged.')
    const cuts = new Cuts(context)
    return {
      summary: `${merged.length} merged, ${inactiveLocal.length} inactive local, ${inactiveRemote.length} inactive remote (>${days_inactive} days)`,
      current_branch: current,
      merged_branches: cuts.first('merged_branches', merged, MAX_LOCAL).map(({ ref, id, date }) => ({
        branch: shortName(ref),
        last_commit_date: date,
        ...(how?.get(id) !== 'merge' && { merged_by: how?.get(id) }),
      })),
      inactive_local: cuts
        .first('inactive_local', inactiveLocal, MAX_LOCAL)
        .map(({ ref, age, tracking }) => ({ branch: shortName(ref), last_activity: age, tracking })),
      inactive_remote: cuts
        .first('inactive_remote', inactiveRemote, MAX_REMOTE)
        .map(({ ref, age }) => ({ branch: shortName(ref), last_activity: age })),
      ...cuts.flag,
    }
  },
})
