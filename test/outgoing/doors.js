import { web } from '../helpers/clones.js'
import { Sandbox } from '../helpers/door.js'

/** The agent's commit is put on a branch of the managed clone, and `git_push` sends it. */
export function toolDoor({ clone, ...clients }, work) {
  return async ({ who, ref, id, force }) => {
    if (id)
      work.git(
        'push',
        '--quiet',
        '--force',
        '--receive-pack=git -c receive.denyCurrentBranch=ignore receive-pack',
        clone.path,
        `${id}:${ref}`,
      )
    const [, kind, name] = /^refs\/(heads|tags)\/(.*)/.exec(ref)
    const args = kind === 'tags' ? { tag: name } : { branch: name, force_with_lease: force, delete: id === null }
    const { isError, text, _meta } = await clients[who].call('git_push', { ...web, ...args })
    const approval = _meta?.code === 'approval_pending' ? _meta.approval_id : undefined
    return { verdict: approval ? 'waits' : isError ? 'refused' : 'sent', approval, text }
  }
}

/** The agent pushes from its own clone. */
export function plainGitDoor({ gateway }, work) {
  return async ({ who, ref, id, force }) => {
    const url = `${gateway.url.replace('//', `//agent:${gateway.config.tokens[who]}@`)}/git/web.git`
    const { code, stderr: text } = await new Sandbox(work.path).ask(
      'push',
      url,
      `${force ? '+' : ''}${id ?? ''}:${ref}`,
    )
    const approval = /\(approval: .*approvals\/(\w+)/.exec(text)?.[1]
    return { verdict: approval ? 'waits' : code === 0 ? 'sent' : 'refused', approval, text }
  }
}
