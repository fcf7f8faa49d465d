export const ROOT = '/console'

type Query = Record<string, string | number | false | undefined>

/** The address of a page. Names of repositories and worktrees hold slashes, so they go in the query. */
export function to(path: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []))
  return ROOT + path + (given.length > 0 ? `?${new URLSearchParams(given as [string, string][])}` : '')
}

/** An address that came with a request, if it is one of the console's, and otherwise the first page. */
export function ownPage(address: string | undefined): string {
  return address && /^\/console\/[\w/-]*(\?[!-~]{0,2000})?$/.test(address) ? address : to('/approvals')
}

/** An address of the console's with these parameters changed. */
export function withQuery(address: string, changes: Query): string {
  const { pathname, searchParams } = new URL(address, 'http://console')
  return to(pathname.slice(ROOT.length), { ...Object.fromEntries(searchParams), ...changes })
}

export const toWrite = ({ id, repository }: { id: string; repository: string }): string =>
  to(`/activity/${id}`, { repository })
