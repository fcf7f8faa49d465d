import { Type } from 'typebox'
import { countCommits } from '../../git/log.js'
import { diffStat } from '../../git/numstat.js'
import type { Repository } from '../../git/repository/repository.js'
import { headCommit, resolveCommit } from '../../git/revisions.js'
import type { ResetMode } from '../../operations/committing/reset.js'
import { planReset } from '../../operations/committing/reset.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath, oneOf, optionalNonEmpty } from '../schemas.js'

const EFFECTS: Record<ResetMode, string> = {
  '--hard': 'These changes to files will be lost (an undo brings them back):',
  '--mixed': 'Files stay as they are. These differences from the target will be unstaged:',
  '--soft': 'Files and the index stay as they are. These differences from the target will remain:',
}

export const safeGitReset = defineTool({
  name: 'safe_git_reset',
  description:
    'Move HEAD to a commit, by default discarding changes to files. The first call only previews; confirm it to run.',
  effect: 'write',
  confirms: true,
  hints: { destructive: true },
  input: Type.Object({
    repo_path: OptionalRepoPath,
    target: optionalNonEmpty('Default HEAD'),
    mode: Type.Optional(oneOf(['--hard', '--soft', '--mixed'], 'Default --hard')),
  }),
  failureData: () => ({ executed: false }),
  async run({ target = 'HEAD', mode = '--hard' }, { repo }) {
    repo.requireWorkTree()
    const commit = await resolveCommit(repo, target, 'target')
    const command = `git reset ${mode} ${target}`
    const preview = `DESTRUCTIVE: ${command}\n${await consequences(repo, commit, mode)}`
    return {
      ...worded(await planReset(repo, mode, commit), (output) => ({ executed: true, command, output, returncode: 0 })),
      confirm: { preview, target: commit, args: { target, mode } },
    }
  },
})

async function consequences(repo: Repository, commit: string, mode: ResetMode): Promise<string> {
  const head = await headCommit(repo)
  const dropped = head ? await countCommits(repo, { revisions: [head, `^${commit}`] }) : 0
  return `Will discard ${dropped} commits\n${EFFECTS[mode]}\n${(await diffStat(repo, { revisions: [commit] })) || '(none)'}`
}
