// What depends on the reader: the clock, the filter, and the check that a link points at. Pages read well without it.
(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];

  function tick() {
    const relative = new Intl.RelativeTimeFormat("en");
    for (const time of all("time[data-ago]")) {
      const minutes = (Date.now() - Date.parse(time.dateTime)) / 60000;
      const [unit, size] = minutes >= 2880 ? ["day", 1440] : minutes >= 120 ? ["hour", 60] : ["minute", 1];
      time.textContent = minutes < 1 ? "just now" : relative.format(-Math.floor(minutes / size), unit);
    }
    for (const notice of all("[data-show-at]")) {
      if (Date.now() > Date.parse(notice.dataset.showAt)) notice.hidden = false;
    }
  }

  function reveal() {
    const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    if (target instanceof HTMLDetailsElement) target.open = true;
  }

  for (const filter of all(".dqs-filter")) {
    const items = all("[data-item]").map((item) => {
      const words = `${item.dataset.item} ${(item.querySelector("summary") ?? item).textContent}`;
      return [item, words.toLowerCase()];
    });
    filter.hidden = !items.length;
    filter.addEventListener("input", () => {
      const wanted = filter.value.toLowerCase().split(/\s+/);
      for (const [item, words] of items) item.hidden = !wanted.every((word) => words.includes(word));
    });
  }

  for (const picker of all(".dqs-picker")) {
    for (const link of picker.querySelectorAll("a")) {
      if (link.pathname === location.pathname) link.setAttribute("aria-current", "page");
    }
    addEventListener("click", (event) => (picker.open &&= picker.contains(event.target)));
  }

  tick();
  setInterval(tick, 60000);
  reveal();
  addEventListener("hashchange", reveal);
})();
