// Everything that the page says to people. The server writes the entries of words.toml, or of the operator's own file,
// into the page. In index.html, `data-text` and `data-label` name entries of this table.
//
// An entry with placeholders is a function, as in `words.removeItem({ title })` or `words.stars({ count: 3 })`.

const { lang } = document.documentElement;
const plurals = new Intl.PluralRules(lang);
const numbers = new Intl.NumberFormat(lang, { maximumSignificantDigits: 4, useGrouping: false });

/** A number as the page's language writes it. */
export const numeral = (value) => numbers.format(value);

function fill(forms, values) {
  const text = forms[values.count] ?? forms[plurals.select(values.count)] ?? forms.other;
  return text.replace(/\{(\w+)\}/g, (_, name) => (name === "count" ? numeral(values.count) : values[name]));
}

export const words = JSON.parse(document.getElementById("words").textContent, (_, entry) => {
  return entry.other === undefined ? entry : (values) => fill(entry, values);
});
