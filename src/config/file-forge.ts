import { apiUrlOfClone, apiUrlOfSite, PUBLIC_SITES } from '../forge/address.js'
import { FORGE_KINDS, type ForgeKind, type ForgeSettings, type GitHubApp } from '../forge/settings.js'
import type { RepositorySettings } from '../git/repository/scope.js'
import * as parse from './values.js'
import type { Entry } from './yaml.js'

// These travel with a repository's other settings, and git never reads them.
declare module '../git/repository/scope.js' {
  interface RepositorySettings {
    forge?: ForgeSettings
  }
  interface Credentials {
    github_app?: GitHubApp
  }
}

/** Adds a repository's `forge` and `credentials.github_app`, which depend on its url and on each other. */
export function withForge(
  settings: RepositorySettings,
  { forge, credentials }: { forge?: Entry | undefined; credentials?: Entry | undefined },
): RepositorySettings {
  const appEntry = credentials?.entries().find(([key]) => key === 'github_app')?.[1]
  const entry = forge ?? appEntry
  if (!entry) return settings
  const fields = forge?.isMapping ? forge.fields(['kind', 'api_url', 'token_file']) : { kind: forge }
  if (forge && !fields.kind) forge.fail(`it needs kind: ${FORGE_KINDS.join(', ')}`)
  const kind = fields.kind?.value(parse.choice(FORGE_KINDS)) ?? 'github'
  if (kind !== 'github') appEntry?.fail(`a GitHub App cannot sign in to ${kind}`)
  const apiUrl =
    fields.api_url?.value(apiAddress(kind)) ??
    usualApiUrl(kind, settings.url) ??
    entry.fail('the host cannot be told from a url. Write forge as { kind, api_url }')
  const app = appEntry && readApp(appEntry, apiUrl)
  const withApp = { ...settings, credentials: settings.credentials && { ...settings.credentials, github_app: app } }
  if (!forge) return withApp
  const tokenFile = fields.token_file?.value(parse.existingFile) ?? settings.credentials?.token_file
  const credential =
    (tokenFile ? { tokenFile } : app && { app }) ??
    forge.fail('it needs a token: give token_file here or under credentials')
  return { ...withApp, forge: { kind, apiUrl, credential } }
}

/** A bare origin stands for the API at its usual place. */
function apiAddress(kind: ForgeKind): parse.Parse<string> {
  return (text) =>
    new URL(parse.secureUrl(text)).pathname === '/' ? apiUrlOfSite(kind, text) : text.replace(/\/+$/, '')
}

/** A repository with a `path` has only remotes to tell its host, and they may not choose where a token goes. */
function usualApiUrl(kind: ForgeKind, url: string | undefined): string | undefined {
  const site = PUBLIC_SITES[kind]
  return url === undefined ? site && apiUrlOfSite(kind, site) : apiUrlOfClone(kind, url)
}

function readApp(entry: Entry, apiUrl: string): GitHubApp {
  const { id, installation_id, private_key_file } = entry.fields(['id', 'installation_id', 'private_key_file'])
  if (!id || !installation_id || !private_key_file) entry.fail('it needs id, installation_id and private_key_file')
  return {
    id: id.value(parse.token),
    installation_id: installation_id.value(parse.wholeNumber(1, Number.MAX_SAFE_INTEGER)),
    private_key_file: private_key_file.value(parse.existingFile),
    apiUrl,
  }
}
