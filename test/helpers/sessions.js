/** Starts a session of its own for one agent. The result calls tools under it. */
export async function startAgent(client, repo_root) {
  const started = await client.text('session_start', { repo_root, new_session: true })
  const session_id = /Session ID: (\S+)/.exec(started)[1]
  const agent = {
    session_id,
    call: (name, args) => client.call(name, { ...args, session_id }),
    text: (name, args) => client.text(name, { ...args, session_id }),
    error: (name, args) => client.error(name, { ...args, session_id }),
    /** Returns the worktree's path. */
    async worktree(name, branch = name) {
      return /Path: (.*)/.exec(await agent.text('worktree_add', { name, branch }))[1]
    },
  }
  return agent
}

/** Calls a tool and, if it answers with a preview, confirms it. */
export async function callConfirmed(client, name, args) {
  const result = await client.call(name, args)
  const confirmation_id = result.structuredContent?.confirmation_id
  return confirmation_id ? client.call(name, { ...args, confirmation_id }) : result
}
