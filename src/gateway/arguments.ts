import { Compile, type Validator } from 'typebox/compile'
import { GatewayError } from '../errors.js'
import type { Tool } from '../tools/tool.js'

interface Field {
  type?: string
  minLength?: number
  enum?: string[]
}

// Compiled on first use: most conversations use a few of the tools.
const validators = new Map<Tool, Validator>()

/** Reads arguments as clients really send them, then checks them against the tool's schema. */
export function readArguments(tool: Tool, given: Record<string, unknown>): Record<string, unknown> {
  const fields = tool.input.properties as Record<string, Field>
  const required: string[] = tool.input.required ?? []
  const writes = tool.declaration.effect !== 'read'
  const args: Record<string, unknown> = {}
  for (const [name, value] of Object.entries(given)) {
    const field = Object.hasOwn(fields, name) ? fields[name] : undefined
    // An ignored `dry_run` would destroy work.
    if (!field && writes)
      throw invalid(tool, `unknown argument '${name.slice(0, 64)}'. It takes ${Object.keys(fields).join(', ')}`)
    if (field && (required.includes(name) || !meansAbsent(value, field, writes))) args[name] = convert(value, field)
  }
  const validator = validators.get(tool) ?? Compile(tool.input)
  validators.set(tool, validator)
  if (validator.Check(args)) return args
  const [error] = validator.Errors(args)
  const name = error?.instancePath.slice(1) ?? ''
  const choices = fields[name]?.enum
  const missing = required.filter((key) => !(key in args))
  if (missing.length > 0) throw invalid(tool, `${missing.join(' and ')} must be given`)
  throw invalid(tool, `${name} ${choices ? `must be one of ${choices.join(', ')}` : error?.message}`)
}

/** An empty value must never widen a write, as an empty list of paths or a default target would. */
function meansAbsent(value: unknown, field: Field, writes: boolean): boolean {
  if (value === null || value === undefined) return true
  return value === '' && !field.minLength && !(writes && (field.type === 'array' || field.enum))
}

function convert(value: unknown, { type }: Field): unknown {
  if (type === 'string') return Number.isSafeInteger(value) ? String(value) : value
  if (typeof value !== 'string') return value
  try {
    return JSON.parse(type === 'boolean' ? value.toLowerCase() : value)
  } catch {
    return value
  }
}

function invalid(tool: Tool, problem: string): GatewayError {
  return new GatewayError('invalid_arguments', `Invalid arguments for ${tool.name}: ${problem}.`)
}
