import type { ForgeKind, ForgeSettings } from './settings.js'

export const PUBLIC_SITES: Partial<Record<ForgeKind, string>> = {
  github: 'https://github.com',
  gitlab: 'https://gitlab.com',
}

const API_PATHS: Record<ForgeKind, string> = { github: '/api/v3', gitlab: '/api/v4', gitea: '/api/v1' }
/** These serve their API on a host of its own. */
const GITHUB_CLOUD = /^(?:api\.)?(github\.com|[\w-]+\.ghe\.com)$/
/** The names under which the public hosts serve SSH on port 443. */
const SSH_ON_443 = /^(?:ssh\.(?=github\.com$)|altssh\.(?=gitlab\.com$))/i

interface CloneAddress {
  /** Where the host's pages are. Undefined for a folder. */
  site: URL | undefined
  segments: string[]
  isHttp: boolean
}

function parseCloneUrl(url: string): CloneAddress {
  const [, scheme, authority, path = url] =
    /^([\w+]+):\/\/([^/]*)(.*)$/.exec(url) ?? /^()([^/:]+):(.*)$/.exec(url) ?? []
  const isHttp = scheme === 'http' || scheme === 'https'
  const host = authority?.replace(/^.*@/, '')
  // The port of SSH says nothing about the web server's.
  const site = isHttp ? `${scheme}://${host}` : `https://${host?.replace(/:\d*$/, '').replace(SSH_ON_443, '')}`
  const segments = path.replace(/(\.git)?\/*$/, '').split('/')
  return { site: host && URL.canParse(site) ? new URL(site) : undefined, segments: segments.filter(Boolean), isHttp }
}

/** The API of the host whose pages are at `site`. */
export function apiUrlOfSite(kind: ForgeKind, site: string): string {
  const cloud = kind === 'github' && GITHUB_CLOUD.exec(new URL(site).host)?.[1]
  const base = site.replace(/\/+$/, '')
  if (cloud) return `https://api.${cloud}`
  return base.endsWith(API_PATHS[kind]) ? base : base + API_PATHS[kind]
}

/** The API of the host that serves a clone URL. Undefined for a folder. */
export function apiUrlOfClone(kind: ForgeKind, url: string): string | undefined {
  const { site, segments, isHttp } = parseCloneUrl(url)
  // Gitea can live below a path. So can GitLab, but there such a path cannot be told from a group.
  const below = kind === 'gitea' && isHttp ? segments.slice(0, -2) : []
  return site && apiUrlOfSite(kind, [site.origin, ...below].join('/'))
}

/** Whether a remote is on the host that an API belongs to. */
export function isOnHost(apiUrl: string, url: string): boolean {
  const { site, isHttp } = parseCloneUrl(url)
  const api = new URL(apiUrl)
  const cloud = GITHUB_CLOUD.exec(api.host)?.[1]
  if (isHttp) return site?.origin === (cloud ? `https://${cloud}` : api.origin)
  return site?.hostname.replace(/^(alt)?ssh\./, '') === (cloud ?? api.hostname).replace(/^(alt)?ssh\./, '')
}

/** `owner/name`, with its subgroups on GitLab. Undefined when the URL names no project. */
export function projectOf({ kind, apiUrl }: ForgeSettings, url: string): string | undefined {
  const { segments, site, isHttp } = parseCloneUrl(url)
  const below = new URL(apiUrl).pathname.split('/').filter(Boolean).slice(0, -2)
  const isBelow = isHttp && below.every((segment, index) => segments[index] === segment)
  const names = kind === 'gitlab' && site ? segments.slice(isBelow ? below.length : 0) : segments.slice(-2)
  return names.length >= 2 && names.every((name) => /^(?!\.+$)[\w.+-]+$/.test(name)) ? names.join('/') : undefined
}
