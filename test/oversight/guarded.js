import { join } from 'node:path'
import { TestRepository } from '../helpers/repository.js'
import { cli, startTeam, TeamConfig } from '../helpers/team.js'
import { startGitHost } from '../team/git-host.js'

export const WORKFLOW = '.github/workflows/ci.yml'

const author = { name: 'Agent', email: 'agent@example.com' }

/** The repository `api`, whose remote is guarded by approval, and the config of a team around it. */
export async function guardedTeam(t, { principals, repositories, ...settings } = {}) {
  const repo = TestRepository.create({ 'a.txt': 'a\n' })
  const host = await startGitHost(t, repo)
  repo.git('remote', 'add', 'origin', host.url)
  repo.git('update-ref', 'refs/remotes/origin/main', 'HEAD')
  const approval = { branches: ['main', 'release/*'], paths: ['.github/workflows/**'] }
  const content = {
    mode: 'remote-write',
    rate_limit: 0,
    repositories: { api: { path: repo.path, credentials: { token_file: host.tokenFile }, approval }, ...repositories },
    principals: {
      agent: { mode: 'remote-write', repositories: ['api'], author },
      lead: { repositories: ['*'], oversight: 'approve' },
      ...principals,
    },
    ...settings,
  }
  const config = new TeamConfig(content)
  const team = {
    ...{ repo, host, content, config },
    start: (options, owner = t) => startTeam(owner, config, options),
    tip: (branch) => host.bare.tryGit('rev-parse', '--verify', '--quiet', `refs/heads/${branch}`).stdout.trim(),
    /** How many pushes have reached the host. */
    pushes: () =>
      host.requests.filter(({ url, headers }) => url.endsWith('/git-receive-pack') && headers.authorization).length,
    command: (...args) => cli([...args, '--config', config.path]),
    json: async (...args) => JSON.parse((await team.command(...args, '--json')).stdout),
    /** Makes a branch from `from` with one commit by plain git, and gives the commit. */
    branch(name, files = { [WORKFLOW]: `name: ${name}\n` }, { from = 'main', message = `Work on ${name}` } = {}) {
      repo.git('checkout', '--quiet', '-B', name, from)
      const commit = repo.commit(message, files)
      repo.git('checkout', '--quiet', '--detach')
      return commit
    },
    /** Changes one principal in the file, for the next command or reload. */
    change(name, rights) {
      content.principals[name] = { ...content.principals[name], ...rights }
      config.write(content)
    },
    auditFolder: join(config.folder, 'data/audit'),
  }
  return team
}

/** Pushes a branch that must wait, and gives the approval's id. */
export async function request(client, branch, more = {}) {
  const { _meta, text } = await client.call('git_push', { repo_path: 'api', branch, ...more })
  if (_meta?.code !== 'approval_pending') throw new Error(`The push of ${branch} does not wait: ${text}`)
  return _meta.approval_id
}
