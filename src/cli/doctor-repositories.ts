import { accessSync, constants, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import type { Config } from '../config/config.js'
import { entryAt, targetOf } from '../files/stamps.js'
import { modeOffers } from '../gateway/policy.js'
import { Stop } from '../gateway/stop.js'
import { runAgainstUrl } from '../git/clone.js'
import { hooksOf } from '../git/hooks.js'
import { requireOwnLfsServer } from '../git/lfs.js'
import { openRemote, remoteNames, withoutCredentials } from '../git/remote.js'
import { openRepository } from '../git/repository/open.js'
import type { GitContext, Repository } from '../git/repository/repository.js'
import { withAppCredential } from '../operations/remotes/app-credential.js'
import type { Check } from './doctor-check.js'
import { upkeepChecks } from './doctor-upkeep.js'

type Root = Config['policy']['roots'][number]

const CHECK_SECONDS = 20
const MEND_REMOTE = "Check the address and the repository's credentials; for SSH, that known_hosts has the host's key."

/** The checks of each root and named repository, made the way that a call would reach it. */
export function* repositoryChecks(config: Config): Generator<Check> {
  const { mode, roots } = config.policy
  const uid = process.getuid?.()
  for (const root of roots) {
    const { path, name = path, settings = {} } = withAppCredential(root)
    const inRepository = (check: (repo: Repository) => string | Promise<string>) => (): Promise<string> =>
      withGit(config, async (git) => check(await openRepository(path, git)))
    const exists = entryAt(path) !== undefined
    // Checks run as they are yielded, so those that need the repository can be left out when it does not open.
    let opens = false
    yield* secretChecks(root)
    if (!root.isRepository) {
      yield {
        subject: `root ${path}`,
        mend: `Let uid ${uid} read and enter it.`,
        run() {
          accessSync(path, constants.R_OK | constants.X_OK)
          return 'can be read'
        },
      }
    } else if (exists) {
      yield {
        subject: `repository ${name}`,
        mend: `Let uid ${uid} read it, and allow every place that it leads to with --allow-dir.`,
        run: inRepository(async (repo) => {
          await repo.run('rev-list', ['--max-count=1', '--all'])
          opens = true
          return `git opens ${repo.top}`
        }),
      }
    }
    if (opens) {
      yield {
        subject: `ownership of ${name}`,
        mend: `Run the gateway as the owner, chown it to uid ${uid}, or serve it with --mode read.`,
        run: inRepository((repo) => ownership(repo, mode !== 'read' || settings.url !== undefined)),
      }
      yield { subject: `hooks in ${name}`, mend: `Let uid ${uid} read them.`, run: inRepository(describeHooks) }
      if (modeOffers(mode, 'local-write') && !config.http.accounts) {
        yield {
          subject: `commits in ${name}`,
          mend: "Set user.name and user.email in git, or pass --author 'Name <email>'.",
          run: inRepository((repo) => {
            const identity = repo.identity ?? config.settings.author
            if (!identity) throw new Error('there is no identity to commit with')
            return `made as ${identity.name} <${identity.email}>`
          }),
        }
      }
      yield* upkeepChecks(config, root, inRepository)
    }
    if (settings.url && opens) {
      yield {
        subject: `origin of ${name}`,
        mend: `If the repository moved: git -C ${path} remote set-url origin ${settings.url}. If not, give the new url a new name.`,
        run: inRepository(({ config }) => {
          const origin = config.get('remote.origin.url') ?? 'nowhere'
          if (origin !== settings.url) throw new Error(`the clone is from ${withoutCredentials(origin)}`)
          return 'is the configured url'
        }),
      }
    }
    if (settings.url && !exists) {
      yield {
        subject: `remote of ${name}`,
        mend: MEND_REMOTE,
        run: async () => {
          await withGit(config, (git) => runAgainstUrl('ls-remote', [], ['HEAD'], settings, git))
          return `${settings.url} answers; it is cloned when the gateway starts`
        },
      }
    } else if (opens && (settings.url || modeOffers(mode, 'read-remote'))) {
      yield { subject: `remotes of ${name}`, mend: MEND_REMOTE, run: inRepository(tryRemotes) }
    }
    if (settings.lfs) {
      yield {
        subject: `LFS for ${name}`,
        mend: 'Install git-lfs.',
        run() {
          const programs = config.gateway.tools.host.path.split(':').map((folder) => join(folder, 'git-lfs'))
          const program = programs.find((candidate) => targetOf(candidate)?.isFile())
          if (!program) throw new Error('git-lfs is not on the PATH')
          return program
        },
      }
    }
  }
}

function* secretChecks({ name, settings: { credentials = {}, signing_key } = {} }: Root): Generator<Check> {
  const { token_file, ssh_key, known_hosts } = credentials
  for (const [key, path] of Object.entries({ token_file, ssh_key, known_hosts, signing_key })) {
    if (path === undefined) continue
    yield {
      subject: `${key} of ${name}`,
      mend: `Fill ${path}, give it to uid ${process.getuid?.()} and chmod 600 it.`,
      run() {
        if (readFileSync(path, 'utf8').trim() === '') throw new Error('the file is empty')
        const { mode, uid } = statSync(path)
        if (key.endsWith('_key') && uid === process.getuid?.() && mode & 0o077) {
          throw new Error('others can read it, so ssh will not use it')
        }
        return 'can be read'
      },
    }
  }
}

function describeHooks(repo: Repository): string {
  const hooks = hooksOf(repo).join(', ')
  if (!hooks) return 'there are no hooks'
  return repo.settings.hooks ? `these hooks run: ${hooks}` : `these hooks are skipped without --hooks: ${hooks}`
}

function ownership({ top, layout }: Repository, writes: boolean): string {
  const folders = [top, layout.commonDir, join(layout.commonDir, 'objects'), join(layout.commonDir, 'refs')]
  if (writes) for (const folder of folders) accessSync(folder, constants.W_OK)
  const { uid } = statSync(layout.commonDir)
  return `owned by uid ${uid}${writes ? ', and can be written' : ''}`
}

async function tryRemotes(repo: Repository): Promise<string> {
  const names = remoteNames(repo)
  for (const name of names) {
    const remote = await openRemote(repo, name, 'fetch')
    await requireOwnLfsServer(repo, remote)
    await repo.run('ls-remote', [remote.programFlags['upload-pack'], '--', name, 'HEAD'], remote.options)
  }
  return names.length === 0 ? 'there are none' : `reached ${names.join(', ')}`
}

export async function withGit<Result>(config: Config, use: (git: GitContext) => Promise<Result>): Promise<Result> {
  const stop = new Stop(CHECK_SECONDS)
  try {
    return await use({
      host: config.gateway.tools.host,
      scope: config.policy.roots.map((root) => withAppCredential({ ...root, granted: true })),
      control: stop.control,
      onExit() {},
      note() {},
    })
  } catch (error) {
    throw stop.control.stopped ? new Error(`no answer in ${CHECK_SECONDS} s`) : error
  } finally {
    stop.finish()
  }
}
