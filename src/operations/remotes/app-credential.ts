import { isOnHost } from '../../forge/address.js'
import { appToken } from '../../forge/token.js'
import type { Credentials, Root } from '../../git/repository/scope.js'

/** Hands git the token of a root's GitHub App, for the operator's own addresses and for others on the App's host. */
export function withAppCredential<Of extends Pick<Root, 'settings'>>(root: Of): Of {
  const { settings } = root
  const app = settings?.credentials?.github_app
  if (!settings || !app) return root
  const issue: Credentials['issue'] = async (candidates, call) => {
    // A managed clone's addresses are the operator's, and a checkout's are its owner's to choose.
    const urls = candidates.filter(
      (url) => settings.url !== undefined || url === settings.lfs || isOnHost(app.apiUrl, url),
    )
    return { urls, token: urls.length > 0 ? await appToken(app, call) : '' }
  }
  return { ...root, settings: { ...settings, credentials: { ...settings.credentials, issue } } }
}
