import { Type } from 'typebox'
import type { Repository } from '../../git/repository/repository.js'
import { isUntracked, readStatus } from '../../git/status.js'
import { withAllInTheWay } from '../../journal/in-the-way.js'
import { planCheckout, resolveCheckoutTarget } from '../../operations/committing/checkout.js'
import { oneLine } from '../../output/text.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath, optionalFlag, text } from '../schemas.js'

const MOST_PREVIEWED = 20

export const safeGitCheckout = defineTool({
  name: 'safe_git_checkout',
  description:
    'Switch to a branch or commit. With force it discards local changes: the first call only previews; confirm it to run.',
  effect: 'write',
  confirms: true,
  hints: { destructive: true },
  input: Type.Object({
    repo_path: OptionalRepoPath,
    target: text('Branch, tag or commit'),
    force: optionalFlag('Default false'),
  }),
  failureData: () => ({ executed: false }),
  async run({ target: name, force = false }, { repo }) {
    const target = await resolveCheckoutTarget(repo, name, 'target')
    const plan = await planCheckout(repo, target, force)
    const command = `git checkout --force ${name}`
    const preview = force && `DESTRUCTIVE: ${command}\n${await describeLosses(repo, plan.changes?.files ?? [])}`
    return {
      ...worded(plan, (output) => ({ executed: true, ...(force && { command }), output, returncode: 0 })),
      confirm: preview ? { preview, target: target.commit, args: { force } } : undefined,
    }
  },
})

/** An untracked file is lost only if the target has something in its place. */
async function describeLosses(repo: Repository, files: string[]): Promise<string> {
  const overwritten = new Set(withAllInTheWay(repo.top, files))
  const lost = (await readStatus(repo)).entries.filter((entry) => !isUntracked(entry) || overwritten.has(entry.path))
  const lines = lost.slice(0, MOST_PREVIEWED).map(({ code, path }) => `${code} ${oneLine(path)}`)
  return [`Will discard changes in ${lost.length} files:`, ...lines].join('\n')
}
