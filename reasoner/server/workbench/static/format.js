// Numbers as people read them.

export const count = (number) => number.toLocaleString("en");

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const figure = (number, digits = 4) => number?.toLocaleString("en", { maximumSignificantDigits: digits }) ?? "";

/** Only the impossible is 0%, and only the certain is 100%. */
export function percent(chance) {
  if (chance === null || chance === undefined) return "";
  if (chance <= 0 || chance >= 1) return chance <= 0 ? "0%" : "100%";
  if (chance < 0.001 || chance > 0.999) return chance < 0.5 ? "<0.1%" : ">99.9%";
  return `${(100 * chance).toFixed(1)}%`;
}

/** A change of probability in percentage points, or nothing if it rounds to none. */
export function points(change) {
  return Math.abs(change) < 0.0005 ? "" : `${change > 0 ? "+" : "−"}${Math.abs(100 * change).toFixed(1)}`;
}

export const instant = (stamp) => stamp.replace(/(?<=\d)T(\d\d:\d\d)(?::00|(:[\d.]+))Z/g, " $1$2 UTC");

export function position(latitude, longitude) {
  const angle = (degrees, sides) => `${Math.abs(degrees).toFixed(3)}°${sides[Number(degrees < 0)]}`;
  return `${angle(latitude, "NS")} ${angle(longitude, "EW")}`;
}
