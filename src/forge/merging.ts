import { GatewayError } from '../errors.js'
import type { MergeMethod } from './forge.js'

/** The method that was asked for, or else the first of those that the project allows. */
export function chooseMethod(allowed: MergeMethod[], wanted: MergeMethod | undefined): MergeMethod {
  const method = wanted ?? allowed[0]
  if (method && allowed.includes(method)) return method
  const choices = allowed.length > 0 ? `only the method ${[...new Set(allowed)].join(' or ')}` : 'no method of merging'
  throw new GatewayError('forge_refused', `The project's settings allow ${choices}.`)
}
