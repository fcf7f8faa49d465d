import { copyObjects } from '../git/pack-objects.js'
import type { Brought, Update } from './brought.js'
import type { GateContext } from './context.js'

/** Takes what these updates need out of the quarantine, and nothing else that the client's pack held. */
export async function admitObjects(brought: Brought, updates: Update[], context: GateContext): Promise<void> {
  const { quarantine, known, commits, objects } = brought
  const tips = updates.flatMap(({ after }) => after ?? [])
  if (!quarantine || tips.length === 0 || commits.size + objects.size === 0) return
  await copyObjects(quarantine.repo, context.repo, {
    tips,
    known,
    objects: commits.size + objects.size,
    bytes: quarantine.bytes,
  })
}
