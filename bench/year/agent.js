import { rm } from 'node:fs/promises'
import { cloneUrl, Sandbox } from '../../test/helpers/door.js'
import { bearer } from '../../test/helpers/team.js'
import { callTool } from '../harness/call.js'
import { fileName, fileText } from './remote.js'

let tasksBegun = 0

/** A principal that does tasks: a worktree, a changed file, a commit and a push. */
export class Agent {
  constructor(gateway, name) {
    Object.assign(this, { gateway, name })
  }

  async call(tool, args) {
    const { gateway, name } = this
    const { isError, text } = await callTool(gateway, tool, args, { headers: bearer(gateway.config.tokens[name]) })
    if (isError) throw new Error(`${tool} ${JSON.stringify(args).slice(0, 200)}: ${text}`)
    return text
  }

  /** Leaves the change uncommitted. */
  async begin(remote) {
    const number = tasksBegun++
    const [branch, path, content] = [`task-${number}`, fileName(number), fileText(number)]
    const made = await this.call('worktree_add', { repo_path: remote.name, branch })
    const where = { repo_path: /Path: (.*)/.exec(made)[1] }
    await this.call('write_file', { ...where, path, content })
    return { agent: this, remote, branch, where, files: { [path]: content } }
  }

  commit({ where, branch, files }) {
    return this.call('git_commit', { ...where, message: `Do ${branch}`, paths: Object.keys(files) })
  }

  async push(task) {
    await this.call('git_push', task.where)
    task.remote.awaitingMerge.push(task)
  }

  remove({ where }) {
    return this.call('worktree_remove', where)
  }

  /** The same task by plain git, in a clone that is thrown away. */
  async doTaskInSandbox(remote) {
    const number = tasksBegun++
    const task = { branch: `task-${number}`, files: { [fileName(number)]: fileText(number) } }
    const sandbox = await Sandbox.clone(cloneUrl(this.gateway, this.name, remote.name), ['--depth=1'])
    sandbox.commit(`Do ${task.branch}`, task.files)
    await sandbox.must('push', 'origin', `HEAD:refs/heads/${task.branch}`)
    remote.awaitingMerge.push(task)
    await rm(sandbox.path, { recursive: true })
    return task
  }

  /** Resolves with the milliseconds from the worktree to the push. */
  async doTask(remote, { abandons = false } = {}) {
    const started = performance.now()
    const task = await this.begin(remote)
    await this.commit(task)
    await this.push(task)
    const milliseconds = performance.now() - started
    if (!abandons) await this.remove(task)
    return milliseconds
  }
}
