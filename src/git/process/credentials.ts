import type { GitConfig } from '../files/config.js'
import type { GitContext } from '../repository/repository.js'
import type { RepositorySettings } from '../repository/scope.js'
import type { Overrides } from './profile.js'

export interface NetworkAccess {
  overrides: Overrides
  env: Record<string, string>
}

// Git runs these through a shell, so the operator's values reach them as variables and never as code.
const TOKEN_HELPER =
  '!f() { test "$1" = get && printf \'username=%s\\npassword=%s\\n\' "$GIT_MCP_USERNAME" "$(tr -d \'\\r\\n\\357\\273\\277\' < "$GIT_MCP_TOKEN_FILE")"; }; f'
const ISSUED_HELPER =
  '!f() { test "$1" = get && printf \'username=x-access-token\\npassword=%s\\n\' "$GIT_MCP_ISSUED_TOKEN"; }; f'
const SSH_WITHOUT_HOST_USER =
  'ssh -F /dev/null -o BatchMode=yes -o IdentitiesOnly=yes -o IdentityAgent=none -o StrictHostKeyChecking=yes ' +
  '-o "IdentityFile=\\"$GIT_MCP_SSH_KEY\\"" -o "UserKnownHostsFile=\\"$GIT_MCP_KNOWN_HOSTS\\""'

/** The credentials for a transfer: the operator's for this repository, else a local user's own, else none. */
export async function networkAccess(
  context: GitContext,
  settings: RepositorySettings,
  urls: string[],
  protocols: string[],
  config?: GitConfig,
): Promise<NetworkAccess> {
  const { host } = context
  const { token_file, username = 'x-access-token', ssh_key, known_hosts } = settings.credentials ?? {}
  const own = (config?.entries ?? []).filter(({ key, own }) => own && /^(credential|http)\./.test(key))
  const overrides: Overrides = own.map(({ key, value }) => [key, value])
  const ownSsh = host.user && (host.user.GIT_SSH_COMMAND ?? config?.own('core.sshcommand') ?? 'ssh -o BatchMode=yes')
  const env: Record<string, string> = {
    ...host.userTransfers,
    ...host.network,
    // A server may redirect to its secure address.
    GIT_ALLOW_PROTOCOL: protocols.join(':').replace(/\bhttp\b/, 'http:https'),
    GIT_SSH_COMMAND: ownSsh && !ssh_key ? ownSsh : SSH_WITHOUT_HOST_USER,
    GIT_MCP_SSH_KEY: ssh_key ?? 'none',
    GIT_MCP_KNOWN_HOSTS: known_hosts ?? '/dev/null',
  }
  // The gateway uploads LFS content itself, to a server that it has checked, so an allowed hook must not.
  if (settings.lfs) env.GIT_LFS_SKIP_PUSH = '1'
  // Bound to the host, so that a redirect or a second remote does not get the token.
  const home = settings.url ?? config?.get('remote.origin.url')
  const hosts = (home ? [home] : urls).filter((url) => /^https?:/.test(url) && URL.canParse(url))
  if (typeof settings.lfs === 'string') hosts.push(settings.lfs)
  const issued = await settings.credentials?.issue?.(hosts, context)
  if (!token_file && !issued) return { overrides, env }
  overrides.push(['credential.helper', ''])
  for (const url of issued?.urls ?? hosts)
    overrides.push([`credential.${new URL(url).origin}.helper`, issued ? ISSUED_HELPER : TOKEN_HELPER])
  if (issued) env.GIT_MCP_ISSUED_TOKEN = issued.token
  else Object.assign(env, { GIT_MCP_USERNAME: username, GIT_MCP_TOKEN_FILE: token_file })
  return { overrides, env }
}
