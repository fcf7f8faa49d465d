import { GatewayError } from '../errors.js'
import type { Repository } from '../git/repository/repository.js'
import { type Approval, addApproval, advanceApproval, readApprovals, stateOf } from '../journal/approvals.js'
import { signatureOf } from '../writes/ownership.js'
import { describeRequest, describeState } from './approval-text.js'
import type { Brought, Update } from './brought.js'
import type { GateContext } from './context.js'
import { examine } from './guarded.js'
import { hasMoved } from './history.js'
import { admitObjects } from './quarantine.js'
import type { Objection } from './refusal.js'

const MOST_PENDING = 20
const REPLACED = 'A later push took its place.'

type Request = Pick<Approval, 'remote' | 'ref' | 'commit' | 'pull'>

/** The gate's last step, at which a change to a remote may have to wait for a person. */
export class Approvals {
  readonly #brought: Brought
  readonly #context: GateContext
  /** Newest first, as they stood before this push. */
  readonly #all: Approval[]

  /** `resumed` is the request that is being sent, which holds even if its rule has gone since. */
  constructor(brought: Brought, context: GateContext, resumed: Approval | undefined) {
    this.#brought = brought
    this.#context = context
    this.#all = context.repo.settings.approval || resumed ? readApprovals(context.repo) : []
  }

  /** The approval under which an update goes out. */
  granted(update: Update): Approval | undefined {
    const same = this.#same(update)
    return same && stateOf(same) === 'approved' ? same : undefined
  }

  async pass(update: Update): Promise<Objection | undefined> {
    const { repo, caller, onApproval } = this.#context
    if (!repo.settings.approval || this.granted(update)) return undefined
    const found = await examine(update, this.#brought, this.#all)
    if (found.reasons.length === 0) return void (await this.#closeOthers(update, undefined))
    const same = this.#same(update)
    if (same?.status === 'rejected' && Date.parse(same.expires) > Date.now()) {
      onApproval(same)
      return {
        code: 'approval_rejected',
        text: `approval_rejected: nothing was sent. ${describeState(same)}`,
        approval: same,
      }
    }
    const requester = { ...signatureOf(caller), tokenId: caller.tokenId, groups: caller.groups }
    if (same && stateOf(same) === 'pending') {
      // The caller's token may have been replaced since, and the push may now go with other refs.
      await this.#keepObjects(update)
      if (JSON.stringify(same.along) === JSON.stringify(this.#along(update))) {
        await advanceApproval(repo, same.id, ['pending'], { requester })
        onApproval(same)
        return waiting(same)
      }
    }
    // Nothing is being sent while this call holds the lock, and the remote is where it was.
    if (same) await advanceApproval(repo, same.id, ['sending'], { status: 'failed', problem: 'It did not arrive.' })
    return this.#request(update, { ...found, requester })
  }

  /** Adds to the refusal of a repeated call that the first has been decided. */
  withDecision(update: Update, objection: Objection): Objection {
    const earlier = this.#latest(update)
    if (objection.approval || !earlier?.decision || stateOf(earlier) === 'approved') return objection
    return { ...objection, text: `${objection.text}\n${describeState(earlier)}` }
  }

  noteDecision(update: Update): void {
    const earlier = this.#latest(update)
    if (earlier?.status === 'sent') this.#context.repo.context.note(describeState(earlier))
  }

  async #request(
    update: Update,
    found: Pick<Approval, 'reasons' | 'bases' | 'guarded' | 'requester'>,
  ): Promise<Objection> {
    const { repo, caller, name, settings, onApproval } = this.#context
    const open = readApprovals(repo).filter(
      (other) =>
        stateOf(other) === 'pending' &&
        other.requester.principal === caller.principal &&
        !this.#isReplaced(other, update),
    )
    if (open.length >= MOST_PENDING) {
      const text = `This needs a person's approval, and ${open.length} requests of yours wait in this repository already. Nothing was sent. Retry when some are decided.`
      return { code: 'busy', text }
    }
    await this.#keepObjects(update)
    const { action, ref, source, after: commit, before: tip, pull } = update
    const approval = await addApproval(repo, {
      ...found,
      status: 'pending',
      requested: new Date().toISOString(),
      expires: new Date(Date.now() + settings.approvalSeconds * 1000).toISOString(),
      tool: name,
      action,
      remote: this.#brought.remote.name,
      ref,
      source,
      commit,
      tip,
      pull,
      along: this.#along(update),
    })
    await this.#closeOthers(update, approval.id)
    onApproval(approval, true)
    const earlier = this.#latest(update)
    return waiting(approval, earlier && readApprovals(repo).find(({ id }) => id === earlier.id))
  }

  /** A request outlives the connection, and with it the quarantine. */
  #keepObjects(update: Update): Promise<void> {
    return admitObjects(this.#brought, this.#brought.atomic ? this.#brought.updates : [update], this.#context)
  }

  #along(update: Update): Approval['along'] {
    const others = this.#brought.updates.filter((other) => other !== update && other.before !== other.after)
    if (!this.#brought.atomic || others.length === 0) return undefined
    return others.map(({ ref, after, before }) => ({ ref, commit: after, tip: before }))
  }

  #isReplaced({ remote, ref, requester, pull }: Approval, update: Update): boolean {
    const isSameRef = remote === this.#brought.remote.name && ref === update.ref && pull?.number === update.pull?.number
    return isSameRef && requester.principal === this.#context.caller.principal
  }

  /** Closes what this push replaces, and what the remote has left behind. */
  async #closeOthers(update: Update, successor: string | undefined): Promise<void> {
    const { repo } = this.#context
    const replaced = this.#all.filter((other) => this.#isReplaced(other, update))
    for (const other of replaced.filter(({ status }) => status === 'pending'))
      await advanceApproval(repo, other.id, ['pending'], { status: 'failed', problem: REPLACED, successor })
    const [latest] = replaced
    if (successor && latest?.status === 'failed' && !latest.successor)
      await advanceApproval(repo, latest.id, ['failed'], { successor })
    await closeOvertaken(repo, this.#brought.remote.name, new Map([[update.ref, update.before]]))
  }

  #latest({ ref, after: commit, pull }: Update): Approval | undefined {
    return latestRequest(this.#all, this.#context.caller.principal, {
      remote: this.#brought.remote.name,
      ref,
      commit,
      pull,
    })
  }

  #same(update: Update): Approval | undefined {
    const earlier = this.#latest(update)
    return earlier?.tip === update.before && earlier.action === update.action ? earlier : undefined
  }
}

/** Closes the waiting requests for refs that the remote now has elsewhere. */
export async function closeOvertaken(
  repo: Repository,
  remote: string,
  tips: Map<string, string | null>,
): Promise<void> {
  for (const other of repo.settings.approval && tips.size > 0 ? readApprovals(repo) : []) {
    if (stateOf(other) !== 'pending' || other.remote !== remote || !tips.has(other.ref)) continue
    if (tips.get(other.ref) !== other.tip)
      await advanceApproval(repo, other.id, ['pending'], {
        status: 'failed',
        problem: hasMoved(remote, other.ref).text,
      })
  }
}

/** Adds to the failure of a repeated merge that the first has been carried out. */
export function withDecision(repo: Repository, principal: string, request: Request, error: unknown): unknown {
  const earlier = repo.settings.approval && latestRequest(readApprovals(repo), principal, request)
  if (!(error instanceof GatewayError) || !earlier?.decision) return error
  return new GatewayError(error.code, `${error.message}\n${describeState(earlier)}`, error.next)
}

function latestRequest(all: Approval[], principal: string, request: Request): Approval | undefined {
  const keyOf = ({ remote, ref, commit, pull }: Request): string =>
    JSON.stringify([remote, ref, commit, pull?.number, pull?.method])
  return all.find((other) => other.requester.principal === principal && keyOf(other) === keyOf(request))
}

function waiting(approval: Approval, earlier?: Approval): Objection {
  const lines = [
    `approval_pending: nothing was sent. A person must approve before you ${describeRequest(approval)}.`,
    ...approval.reasons,
    `${describeState(approval)} Once it is approved, the gateway sends it. Ask for the same again to learn the decision.`,
    ...(earlier ? [`Your earlier request: ${describeState(earlier)}`] : []),
  ]
  return { code: 'approval_pending', text: lines.join('\n'), approval }
}
