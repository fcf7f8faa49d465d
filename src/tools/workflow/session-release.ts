import { join } from 'node:path'
import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { entryAt } from '../../files/stamps.js'
import { WORKTREES_FOLDER } from '../../git/repository/scope.js'
import { readStatus } from '../../git/status.js'
import { readOperations } from '../../journal/operation-log.js'
import type { Owner } from '../../journal/owners.js'
import { heldUnder, planRelease } from '../../operations/worktrees/release.js'
import { labelOf } from '../../writes/ownership.js'
import { nothingToDo, worded } from '../../writes/plan.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { text } from '../schemas.js'

export const sessionRelease = defineTool({
  name: 'session_release',
  description:
    "Free a worktree and its branch from the session that made them, after its agent is gone. Another principal's must be idle.",
  effect: 'write',
  session: 'required',
  hints: { idempotent: true },
  input: Type.Object({ name: text("The worktree's name; or a branch, or a stash id") }),
  async run({ name }, context) {
    const { repo, caller } = context
    const held = await heldUnder(repo, name)
    for (const [, owner] of held)
      if (owner.principal !== caller.principal) await requireIdle(context, owner.worktree ?? name, owner)
    const text = `Session ownership released for worktree '${name}'.`
    if (held.length === 0) return nothingToDo(text)
    return worded(planRelease(held), () => text)
  },
})

async function requireIdle(context: ToolContext, worktree: string, owner: Owner): Promise<void> {
  const { idleReleaseSeconds } = context.settings
  const idleSeconds = (Date.now() - (await lastActivity(context, worktree, owner))) / 1000
  if (idleSeconds >= idleReleaseSeconds) return
  throw new GatewayError(
    'not_owner',
    `session mismatch: '${worktree}' belongs to session '${labelOf(owner)}' of another principal, and was in use ` +
      `${Math.floor(idleSeconds)} s ago. It can be released after ${idleReleaseSeconds} s of idleness.`,
  )
}

/** The owner's last write through the gateway, or the last change that anything made in the worktree. */
async function lastActivity({ repo, open, settings }: ToolContext, worktree: string, owner: Owner): Promise<number> {
  let latest = Date.parse(owner.since)
  for (const { time, principal, session } of readOperations(repo)) {
    if (Date.now() - Date.parse(time) > settings.idleReleaseSeconds * 1000) break
    if (principal === owner.principal && (session ?? owner.session) === owner.session)
      latest = Math.max(latest, Date.parse(time))
  }
  const path = join(repo.root, WORKTREES_FOLDER, worktree)
  if (!entryAt(join(path, '.git'))) return latest
  const tree = await open(path)
  const files = [
    join(tree.layout.gitDir, 'logs/HEAD'),
    ...(await readStatus(tree)).entries.map((entry) => join(path, entry.path)),
  ]
  return files.reduce((time, file) => Math.max(time, entryAt(file)?.mtimeMs ?? 0), latest)
}
