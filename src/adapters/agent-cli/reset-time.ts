const DAY_MS = 86_400_000;
const UNIT_MS: Readonly<Record<string, number>> = { d: DAY_MS, h: 3_600_000, m: 60_000, s: 1000 };
const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');

const LEAD = String.raw`\b(?:resets?|try again|retry)\s+`;
const AMOUNT = String.raw`(\d+(?:\.\d+)?)\s*(ms|milliseconds?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])`;
const DURATION = new RegExp(String.raw`${LEAD}(?:in|after)\s+(?:${AMOUNT}(?:[\s,]|and)*)+`, 'i');
const DATE = String.raw`(?<month>${MONTHS.join('|')})[a-z]*\s+(?<day>\d{1,2})(?:st|nd|rd|th)?,?\s+(?:(?<year>\d{4}),?\s+)?(?:at\s+)?`;
const TIME = String.raw`(?<hour>\d{1,2})(?=:\d\d|\s*[ap]m)(?::(?<minute>\d\d))?\s*(?<half>[ap]m)?`;
const CLOCK = new RegExp(String.raw`${LEAD}(?:(?:at|on|after)\s+)?(?:${DATE})?${TIME}(?:\s*\((?<zone>[^)]+)\))?`, 'i');

/** How long until a limit resets, when its message says so and that is still to come. */
export function resetDelay(message: string, now = Date.now()): number | undefined {
  const epoch = /\|(\d{10})(?:\d{3})?\b/.exec(message)?.[1];
  const delay = epoch ? Number(epoch) * 1000 - now : (durationIn(message) ?? untilClock(message, now));
  return delay !== undefined && delay > 0 ? Math.ceil(delay) : undefined;
}

function durationIn(message: string): number | undefined {
  const phrase = DURATION.exec(message)?.[0].toLowerCase();
  if (!phrase) return undefined;
  return [...phrase.matchAll(new RegExp(AMOUNT, 'g'))].reduce(
    (sum, [, amount, unit = '']) =>
      sum + Number(amount) * (/^m(?:s|il)/.test(unit) ? 1 : (UNIT_MS[unit.charAt(0)] ?? 0)),
    0,
  );
}

/** A time without a zone is in the machine's own, since that is where the agent printed it. */
function untilClock(message: string, now: number): number | undefined {
  const { month, day, year, hour, minute = 0, half, zone } = CLOCK.exec(message)?.groups ?? {};
  if (!hour) return undefined;
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === 'pm' ? 12 : 0) : Number(hour);
  try {
    const wall = wallClock(now, zone);
    const target = new Date(wall);
    target.setUTCHours(hours, Number(minute), 0, 0);
    if (month) {
      target.setUTCFullYear(Number(year ?? target.getUTCFullYear()), MONTHS.indexOf(month.toLowerCase()), Number(day));
      if (!year && wall - target.getTime() > 180 * DAY_MS) target.setUTCFullYear(target.getUTCFullYear() + 1);
    } else if (wall - target.getTime() > 5 * 60_000) {
      // A time that has only just passed is a reset under way, not tomorrow's.
      target.setUTCDate(target.getUTCDate() + 1);
    }
    const delay = target.getTime() - wall;
    // Correct for a daylight saving change before the reset.
    return delay + target.getTime() - wallClock(now + delay, zone);
  } catch {
    // The zone is not one that Intl knows.
    return undefined;
  }
}

/** What a clock in the zone shows at an instant, read as if it were UTC. */
function wallClock(instant: number, timeZone: string | undefined): number {
  const shown = new Date(instant).toLocaleString('en-US', { timeZone, hourCycle: 'h23' });
  return Date.parse(`${shown} UTC`) + (instant % 1000);
}
