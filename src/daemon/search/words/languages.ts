/** Tells a text's language by its function words, and stems a word by the rules of its language. */
import { stem } from "multilingual-stemmer";

/** The languages in the Latin script, with their commonest function words. English comes first, so it wins a tie. */
const FUNCTION_WORDS = {
  en: `a about after all also am an and any are as at be been before being both but by can could d did do does doing
    during each for from had has have having he her hers him his how i if in into is it its ll m me my of on or our
    re s she should so some such t than that the their them then there these they this those to us ve was we were
    what when where which while who whom whose why will with would you your`,
  de: `aber als am an auch auf aus bei das dass dem den der des die ein eine einem einen einer er es für haben hat ich
    im in ist kann mit nach nicht oder sich sie sind um und vom von wann war warum was welche welcher welches wer werden
    wie wir wird wo wurde wurden zu zum zur`,
  es: `a al como con cuando cuál cuándo cuántos cómo de del dónde el en es esta este está fue ha la las lo los más no para
    pero por que quién qué se son su sus un una y`,
  fr: `au aux avec ce cette comment d dans de des du elle en est et il je l la le les mais ne nous ou où par pas pour
    pourquoi qu quand que quel quelle qui se sont sur un une vous à été`,
  pt: `a ao as com como da das de do dos e em foi mais mas na no não o onde os ou para por qual quando que quem se seu
    sua são um uma você é`,
  it: `a al alla anche che chi come con cosa da dei del della di dove e gli ha i il in la le ma nel nella non per perché
    più quando si sono un una è`,
  nl: `aan als bij dat de die dit een en er heeft het hoe ik in is je maar met naar niet om ook op te van voor waar wat
    we worden wordt zijn`,
  sv: `att av de den det där en ett från för har hur i inte jag kan med men när och om på som till vad var vi är`,
  da: `af at blev de den der det en er et for fra har hvad hvor hvordan i ikke jeg kan med men og om på som til vi`,
  no: `at av ble de den det en er et for fra har hva hvor hvordan i ikke jeg kan med men og om på som til vi å`,
  fi: `ei että hän ja joka jos kanssa kuin kun mikä missä miten mitä mutta myös oli on ovat se sen tai tämä voi`,
  hu: `a az azt csak de egy ez ha hogy hogyan hol is már meg mi mikor mint nem vagy van volt és`,
  pl: `ale co czy dla do gdzie i jak jest kiedy który lub na nie o od oraz po przez się są to w z za że`,
  cs: `a ale byl co do jak jako je jsou k kde když který na nebo o od po pro při s se to v ve z za že`,
  ro: `a al au care ce cine cu cum când câte de din este fost la mai nu o pe pentru prin sau se sunt să un unde în şi și`,
  tr: `ama bir bu da daha de en gibi hangi ile için kadar kaç kim mi mı nasıl ne neden nedir nerede olan olarak sonra
    tarafından ve veya çok`,
  id: `adalah akan apa atau bagaimana dalam dan dari dengan di ini itu juga ke kita pada saya tidak untuk yang`,
  vi: `bao bị cho các có của gì khi không là một nhiêu những nào này trong từ và vào với đã được để đến ở`,
};

export type Language = keyof typeof FUNCTION_WORDS;

// Object.keys forgets the type of the keys.
export const LANGUAGES = Object.keys(FUNCTION_WORDS) as Language[];

/** The places in `LANGUAGES` of those that have a function word. */
const LANGUAGES_OF = new Map<string, number[]>();
for (const [at, language] of LANGUAGES.entries()) {
  for (const word of FUNCTION_WORDS[language].split(/\s+/)) {
    LANGUAGES_OF.set(word, [...(LANGUAGES_OF.get(word) ?? []), at]);
  }
}

/** These write a compound as one word. */
const COMPOUNDING: ReadonlySet<Language> = new Set(["de", "nl", "sv", "da", "no", "fi", "hu"]);

/** In these scripts a word's letters settle its stemmer, whatever text it stands in. */
const SCRIPTS = [
  ["ru", /^\p{Script=Cyrillic}/u],
  ["el", /^\p{Script=Greek}/u],
  ["ar", /^\p{Script=Arabic}/u],
  ["hi", /^\p{Script=Devanagari}/u],
  ["hy", /^\p{Script=Armenian}/u],
  ["ta", /^\p{Script=Tamil}/u],
] as const;

const SAMPLE_CHARACTERS = 400;
const ADDRESS = /(?<!\S)\S*?:\/\/\S*/g;
const SAMPLE_BREAK = /[^a-z\u00c0-\u024f\u1e00-\u1eff]+/;
const OTHER_LETTERS = /[\u0370-\u1dff\u3040-\ud7ff]/g;

/** Takes a word in lower case. */
export function isStopWord(word: string, language: Language = "en"): boolean {
  return LANGUAGES_OF.get(word)?.includes(LANGUAGES.indexOf(language)) ?? false;
}

const VAGUE = new Set(
  `able again another anybody anyone anything anyway back cannot come don done down else even ever every get getting
  give go going gone good got happen help just keep know let like look make many may maybe might more much must need
  no not now off ok okay one only other out over please possible really said say see seem somehow someone something
  still sure take tell thank thing think too try up use very want way well work yes yet`
    .split(/\s+/)
    .map((word) => stem("en", word)),
);

/** Takes an English word in lower case. */
export function isVague(word: string): boolean {
  return word.length < 12 && VAGUE.has(stem("en", word));
}

export function isCompounding(language: Language): boolean {
  return COMPOUNDING.has(language);
}

/** The language of a text's Latin words. A text with too few clues is taken to be in the `usual` one. */
export function languageOf(text: string, usual: Language = "en"): Language {
  const sample = text.slice(0, SAMPLE_CHARACTERS);
  const prose = sample.includes("://") ? sample.replace(ADDRESS, "") : sample;
  const words = prose.toLowerCase().split(SAMPLE_BREAK);
  const votes = LANGUAGES.map(() => 0);
  for (const word of words) {
    const languages = LANGUAGES_OF.get(word);
    if (!languages) continue;
    // A word of one or two letters is as often a variable, a unit or the end of a file's name.
    const vote = word.length > 2 ? 1 : word.length / 4;
    for (const at of languages) votes[at] = (votes[at] ?? 0) + vote;
  }
  let best = usual;
  let most = Math.max(votes[LANGUAGES.indexOf(usual)] ?? 0, words.length < 12 ? 0.75 : 1.5);
  for (const [at, language] of LANGUAGES.entries()) {
    const count = votes[at] ?? 0;
    if (count > most) [best, most] = [language, count];
  }
  return best;
}

/** Whether a model that knows only English can read a text whose Latin words are in this language. */
export function isEnglish(text: string, language: Language): boolean {
  const sample = text.slice(0, SAMPLE_CHARACTERS);
  return language === "en" && (sample.match(OTHER_LETTERS)?.length ?? 0) * 5 <= sample.length;
}

export function isLatin(word: string): boolean {
  return word.charCodeAt(0) < 0x250 || /^\p{Script=Latin}/u.test(word);
}

/** Takes a word in lower case, with its accents, since the rules depend on them. */
export function stemOf(word: string, language: Language): string {
  const rules = isLatin(word) ? language : SCRIPTS.find(([, script]) => script.test(word))?.[0];
  return rules === undefined || rules === "vi" ? word : stem(rules, word);
}
