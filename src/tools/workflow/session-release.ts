import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import type { Owner } from '../../journal/owners.js'
import { lastActivity } from '../../operations/worktrees/idleness.js'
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
  const idleSeconds = (Date.now() - (await lastActivity(context.repo, worktree, owner, idleReleaseSeconds))) / 1000
  if (idleSeconds >= idleReleaseSeconds) return
  throw new GatewayError(
    'not_owner',
    `session mismatch: '${worktree}' belongs to session '${labelOf(owner)}' of another principal, and was in use ` +
      `${Math.floor(idleSeconds)} s ago. It can be released after ${idleReleaseSeconds} s of idleness.`,
  )
}
