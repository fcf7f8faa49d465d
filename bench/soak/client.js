import { rm } from 'node:fs/promises'
import { cloneUrl, Sandbox } from '../../test/helpers/door.js'
import { tempFolder } from '../../test/helpers/repository.js'
import { bearer } from '../../test/helpers/team.js'
import { callTool, UNEXPECTED } from '../harness/call.js'
import { withoutStalenessNotes } from './repositories.js'

const DROPPED_SHARE = 0.02
/** Past the deadline of a write, so only a call that the gateway has lost meets it. */
const PATIENCE_MS = 130_000

class Failed extends Error {}
class Dropped extends Error {}

/** One principal. It reads any repository and writes to its own, and now and then hangs up in the middle of a call. */
export class Client {
  #steps = 0
  #lastMilliseconds = 10

  constructor(gateway, name, home, random, tally) {
    Object.assign(this, { gateway, name, home, random, tally })
  }

  async take({ run, writes, needsRemote }, repositories, droppedShare = DROPPED_SHARE) {
    const { name, random, tally } = this
    const repository = writes
      ? this.home
      : random.pick(repositories.filter(({ isManaged }) => isManaged || !needsRemote))
    const began = Date.now()
    try {
      await run({
        call: async (tool, args) =>
          withoutStalenessNotes(repository, await this.#call(tool, args, random.chance(droppedShare))),
        inSandbox: (work) => this.#inSandbox(repository, work),
        remote: repository.original,
        repo_path: repository.name,
        pinned: random.pick(repository.pinned),
        client: name,
        unique: `${name}-${this.#steps++}`,
        claim: (claim) => repository.claims.push({ ...claim, began }),
        random,
      })
    } catch (error) {
      if (error instanceof Dropped) tally.dropped++
      else if (error instanceof Failed)
        tally.failures.push({ caller: name, repository, began, ended: Date.now(), text: error.message })
      else if (error.code === 'ECONNREFUSED')
        throw new Error(`The gateway is gone: ${this.gateway.stderr.slice(-4000)}`)
      else tally.problems.push(`wrong answer in ${run.name} on ${repository.name}: ${error.message.slice(0, 600)}`)
    }
  }

  async #inSandbox(repository, work) {
    const sandbox = new Sandbox(tempFolder())
    const git = async (...args) => {
      const { code, stdout, stderr } = await sandbox.ask(...args)
      if (code !== 0) throw new Failed(`git ${args[0]}: ${stderr}`)
      return stdout.trim()
    }
    const url = cloneUrl(this.gateway, this.name, repository.name)
    await work({ git, url, path: sandbox.path }).finally(() => rm(sandbox.path, { recursive: true }))
    this.tally.pushes++
  }

  async #call(tool, args, drops) {
    const { gateway, tally } = this
    const signal = AbortSignal.timeout(drops ? this.random.below(this.#lastMilliseconds * 1.5) : PATIENCE_MS)
    const headers = bearer(gateway.config.tokens[this.name])
    const started = performance.now()
    const reply = await callTool(gateway, tool, args, { headers, signal }).catch((error) => {
      throw drops && signal.aborted ? new Dropped() : error
    })
    this.#lastMilliseconds = performance.now() - started
    tally.milliseconds.push(this.#lastMilliseconds)
    if (reply.status !== 200 || UNEXPECTED.test(reply.text)) throw new Error(`${tool}: ${reply.status} ${reply.text}`)
    // An answer that says it is partial is not wrong, but a fault must explain it.
    if (reply.isError || reply.text.includes('"partial_reasons"')) throw new Failed(`${tool}: ${reply.text}`)
    return reply
  }
}
