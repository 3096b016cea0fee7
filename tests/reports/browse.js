/* Visits `pages` in a frame, as a reader would, and writes what it saw for test_site.py. */
const frame = document.querySelector("iframe");
const all = (selector) => [...frame.contentDocument.querySelectorAll(selector)];

function visit(address) {
  return new Promise((resolve) => {
    frame.onload = resolve;
    frame.src = address;
  });
}

const again = () => visit(frame.contentWindow.location.href);

async function theme(scheme) {
  frame.style.colorScheme = scheme;
  frame.offsetWidth;
  await new Promise((resolve) => setTimeout(resolve, 50));
  const style = frame.contentWindow.getComputedStyle(frame.contentDocument.body);
  const shade = (colour) => (colour.match(/\d+/)[0] < 128 ? "dark" : "light");
  return { paper: shade(style.backgroundColor), ink: shade(style.color) };
}

async function look(address) {
  await visit(address);
  const unreachable = all(".scroll").filter((box) => box.checkVisibility() && box.scrollWidth > box.clientWidth && box.tabIndex < 0);
  all("details").forEach((each) => (each.open = true));
  const { scrollWidth, clientWidth } = frame.contentDocument.documentElement;
  return { overflow: scrollWidth - clientWidth, unreachable: unreachable.length, dark: await theme("dark"), light: await theme("light") };
}

async function sort(seen) {
  await visit(pages.study);
  const distances = () => all("[data-name=models-1] tbody tr").map((row) => parseFloat(row.cells[1].textContent));
  const click = () => (all("[data-name=models-1] thead button")[1].click(), distances());
  seen.unsorted = distances();
  seen.sorted = [click(), click()];
  await again();
  seen.linked = distances();
  seen.sorted.push(click());
}

async function filter(seen) {
  const shown = () => all("[data-name=studies] tbody tr").filter((row) => row.checkVisibility()).map((row) => row.cells[0].textContent);
  await visit(`${pages.index}?studies.filter=strategy`);
  seen.filtered = [shown()];
  const [input] = all("#studies input");
  input.value = "PUBLIC social";
  input.dispatchEvent(new Event("input"));
  seen.filtered.push(shown());
  seen.address = frame.contentWindow.location.search;
}

async function compare(seen) {
  const result = () => ({
    verdict: all(".notice")[0].textContent,
    second: all("select")[1].selectedOptions[0].text,
    difference: Number(all("tbody tr")[0].cells[3].textContent),
  });
  await visit(pages.compare);
  seen.compared = [result()];
  const second = all("select")[1];
  second.selectedIndex = 2;
  second.dispatchEvent(new Event("change", { bubbles: true }));
  seen.compared.push(result());
  await again();
  seen.compared.push(result());
  await visit(`${pages.compare}?first=nobody`);
  seen.compared.push(result());
}

onload = async () => {
  const seen = { pages: {} };
  try {
    for (const [kind, address] of Object.entries(pages)) seen.pages[kind] = await look(address);
    for (const step of [sort, filter, compare]) await step(seen);
  } catch (error) {
    seen.error = error.stack;
  }
  document.querySelector("pre").textContent = JSON.stringify(seen);
};
