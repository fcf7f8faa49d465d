import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { TestRepository } from './repository.js'
import { startTeam } from './team.js'
import { until } from './wait.js'

export const writer = (name, more) => ({
  mode: 'remote-write',
  repositories: ['*'],
  author: { name, email: `${name}@example.com` },
  ...more,
})

/** A bare remote, and a person's clone of it whose `publish` commits and pushes by force. */
export function upstream(files = { 'a.txt': 'one\n' }, bare = undefined) {
  bare ??= TestRepository.create(files).clone({ flags: ['--bare'] })
  const person = bare.clone()
  const publish = (changes, message = 'Change') => {
    if (changes) person.commit(message, changes)
    person.git('push', '--quiet', '--force', 'origin', 'HEAD')
    return person.head
  }
  return { bare, person, publish }
}

/** A gateway with the managed clone `web`, fetched all the time, and the callers `ann` and `bob`. */
export async function startManaged(t, repository, { principals, repositories, ...settings } = {}) {
  const gateway = await startTeam(t, {
    mode: 'remote-write',
    rate_limit: 0,
    repositories: { web: { fetch_every: '0.1s', ...repository }, ...repositories },
    principals: { ann: writer('ann'), bob: writer('bob'), prometheus: { metrics: true }, ...principals },
    ...settings,
  })
  const clone = new TestRepository(join(gateway.config.folder, 'data/repositories/web'))
  await until(() => existsSync(join(clone.path, '.git/mcp-gateway/following.json')))
  const series = async (name) =>
    Number(
      (await gateway.metrics('prometheus'))
        .split('\n')
        .find((line) => line.startsWith(`git_mcp_${name} `))
        ?.split(' ')[1] ?? 0,
    )
  /** Waits for a run of a task that begins after now. */
  const whole = async (task) => {
    const runs = () => series(`calls_total{tool="task:${task}",outcome="ok"}`)
    const seen = await runs()
    await until(async () => (await runs()) >= seen + 2)
  }
  return { gateway, clone, series, whole, ann: await gateway.as('ann'), bob: await gateway.as('bob') }
}

export const web = { repo_path: 'web' }

/** Makes a worktree and gives the arguments that name it. */
export async function addWorktree(client, branch, more = {}) {
  return { repo_path: /Path: (.*)/.exec(await client.text('worktree_add', { ...web, branch, ...more }))[1] }
}

export async function commitFile(client, where, path, content = `${path}\n`) {
  await client.text('write_file', { ...where, path, content })
  await client.text('git_commit', { ...where, message: `Add ${path}`, paths: [path] })
}
