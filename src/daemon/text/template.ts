/** Fills the variables of Obsidian's templates. Unknown ones, and Templater's `<% %>`, stay as they are. */
import moment from "moment";

export interface TemplateValues {
  title: string;
  date: Date;
  /** For `{{date}}`, `{{time}}`, and the names of the daily notes around this one. */
  dateFormat: string;
  timeFormat: string;
  dayFormat: string;
}

const VARIABLE = /\{\{ {0,9}([a-z]{1,12}) {0,9}(?:([+-]\d{1,5})([yqmwdhs]))? {0,9}(?::([^{}\r\n]{1,100}))?\}\}/gi;
const WEEKDAYS = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const UNITS: Record<string, moment.unitOfTime.DurationConstructor> = {
  y: "y",
  q: "Q",
  m: "m",
  w: "w",
  d: "d",
  h: "h",
  s: "s",
};

export function formatMoment(date: Date | number, format: string): string {
  // Moment looks a format up in a plain object. The empty brackets keep one such as "constructor" from being found there.
  return moment(date).format(`[]${format}`);
}

export function fillTemplate(template: string, values: TemplateValues): string {
  return template.replace(VARIABLE, (whole, written: string, count?: string, unit?: string, format?: string) => {
    const name = written.toLowerCase();
    if (name === "title") return values.title;
    const date = moment(values.date);
    if (name === "yesterday" || name === "tomorrow") date.add(name === "tomorrow" ? 1 : -1, "days");
    else if (WEEKDAYS.includes(name)) date.day(WEEKDAYS.indexOf(name));
    else if (name !== "date" && name !== "time") return whole;
    if (unit) date.add(Number(count), unit === "M" ? "M" : UNITS[unit.toLowerCase()]);
    const usual = { date: values.dateFormat, time: values.timeFormat }[name] ?? values.dayFormat;
    return formatMoment(date.toDate(), format?.trim() || usual);
  });
}
