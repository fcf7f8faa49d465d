import { type Command, Option } from 'commander'
import { messageOf } from '../errors.js'
import { ALIASES, flagOf, SETTINGS, type Setting, type SettingName, type Settings, variableOf } from './settings.js'
import { ConfigError, logLevel } from './values.js'

/** The texts that one source gives for a setting, how to name that source in an error, and where its paths start. */
export type Source = (name: SettingName) => { texts: string[]; origin: string; directory?: string } | undefined

const ENTRIES = Object.entries(SETTINGS) as [SettingName, Setting][]

export function addFlags(command: Command): Command {
  for (const [name, setting] of ENTRIES.filter(([, { secret }]) => !secret)) {
    const short = name === 'repository' ? '-r, ' : ''
    const shownDefault = setting.argument && setting.default ? ` (default: ${setting.default})` : ''
    const option = new Option(
      `${short}${flagOf(name)}${setting.argument ? ` <${setting.argument}>` : ''}`,
      setting.help + shownDefault,
    )
    command.addOption(
      setting.argument ? option.argParser((text, earlier: string[] = []) => [...earlier, text]) : option,
    )
  }
  return command.option('-v, --verbose', 'Log at info; twice, at debug', (_, count: number = 0) => count + 1)
}

export function fromFlags(options: Record<string, unknown>): Source {
  return (name) => {
    const given = options[name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())]
    if (given === undefined && name === 'log_level' && options.verbose) {
      return { texts: [options.verbose === 1 ? 'info' : 'debug'], origin: '--verbose' }
    }
    if (given === undefined) return undefined
    const { split }: Setting = SETTINGS[name]
    // A repeatable flag holds one item, whatever characters it has.
    const texts = [given]
      .flat()
      .map(String)
      .flatMap((text) => (split === ',' && text !== '' ? items(text, split) : [text]))
    return name === 'log_level' && texts.at(-1) === '' ? undefined : { texts, origin: flagOf(name) }
  }
}

export function fromEnvironment(env: NodeJS.ProcessEnv): Source {
  return (name) => {
    const origin = [variableOf(name), ...(ALIASES[name] ?? [])].find((variable) => isSet(variable, env[variable], name))
    return origin === undefined
      ? undefined
      : { texts: items(env[origin] ?? '', (SETTINGS[name] as Setting).split), origin }
  }
}

export function readSettings(sources: Source[]): Settings {
  return Object.freeze(Object.fromEntries(ENTRIES.map(([name]) => [name, readSetting(name, sources)]))) as Settings
}

/** The first source that has the setting wins. */
export function readSetting<Name extends SettingName>(name: Name, sources: Source[]): Settings[Name] {
  const setting: Setting = SETTINGS[name]
  const { texts, origin, directory } = sources.map((source) => source(name)).find(Boolean) ?? {
    texts: setting.default === undefined ? [] : items(setting.default, setting.split),
    origin: 'the default',
  }
  const parsed = texts.map((text) => {
    try {
      if (text === '') throw new Error('it cannot be empty')
      return setting.parse(text, directory)
    } catch (error) {
      const shown = setting.secret || setting.sensitive ? '' : ` ${JSON.stringify(text)}`
      throw new ConfigError(`Invalid ${origin}${shown}: ${messageOf(error)}`)
    }
  })
  return (setting.split ? parsed : parsed.at(-1)) as Settings[Name]
}

export function items(text: string, split: Setting['split']): string[] {
  return split
    ? text
        .split(split)
        .map((item) => item.trim())
        .filter(Boolean)
    : [text.trim()]
}

function isSet(variable: string, value: string | undefined, name: SettingName): boolean {
  // An empty token is an error rather than absent, since absent would leave the gateway open.
  if (value === undefined || (value.trim() === '' && name !== 'auth_token')) return false
  if (variable !== 'RUST_LOG') return true
  // It may be set for some other program, in a form that holds no level.
  try {
    return Boolean(logLevel(value))
  } catch {
    return false
  }
}
