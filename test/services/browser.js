import { execFileSync } from 'node:child_process'
import axe from 'axe-core'
import { chromium } from 'playwright-core'

const PATIENCE_MS = 60_000

/** The system's Chromium. `open` gives a page with cookies of its own, which notes its requests and complaints. */
export async function startBrowser(t) {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim()
  const browser = await chromium.launch({ executablePath })
  t.teardown(() => browser.close())
  return async function open(t) {
    // The certificate of the tests' nginx is self-signed.
    const context = await browser.newContext({ ignoreHTTPSErrors: true })
    t.teardown(() => context.close())
    context.setDefaultTimeout(PATIENCE_MS)
    const page = await context.newPage()
    const seen = { origins: new Set(), complaints: [] }
    page.on('request', (request) => seen.origins.add(new URL(request.url()).origin))
    page.on('console', (message) => message.type() === 'error' && seen.complaints.push(message.text()))
    return Object.assign(page, { seen })
  }
}

/** What axe finds on a desktop in the light and on a phone in the dark, and whether the page is wider than either. */
export async function faultsOf(page) {
  const faults = []
  await page.evaluate(axe.source)
  for (const [width, colorScheme] of Object.entries({ 360: 'dark', 1200: 'light' })) {
    await page.setViewportSize({ width: Number(width), height: 800 })
    await page.emulateMedia({ colorScheme })
    const { violations } = await page.evaluate('axe.run({ preload: false, resultTypes: ["violations"] })')
    faults.push(...violations.map(({ id, nodes }) => `${width}: ${id} at ${nodes[0].html}`))
    if (await page.evaluate('document.documentElement.scrollWidth > innerWidth')) faults.push(`${width}: too wide`)
  }
  return faults
}

export const main = (page) => page.locator('main').innerText()

/** Does something that leads to another page, and waits for that. */
export const leave = (page, action) => Promise.all([page.waitForEvent('load'), action()])
export const follow = (page, name, role = 'link') => leave(page, () => page.getByRole(role, { name }).first().click())
