// Sorting and filtering the cards.

function arrangeGallery() {
  const names = new Intl.Collator(undefined, { numeric: true });
  const cards = [...byId("gallery").children].map((card) => ({ card, name: card.querySelector(".name").textContent }));

  function sort() {
    const { fact, sign } = byId("order").selectedOptions[0].dataset;
    for (const entry of cards) {
      const facts = [...entry.card.querySelectorAll("[data-fact]")];
      facts.forEach((each) => each.classList.toggle("sorted", each.dataset.fact === fact));
      const value = sign * parseFloat(facts.find((each) => each.dataset.fact === fact)?.dataset.value);
      // A card without the number comes last either way.
      entry.rank = Number.isNaN(value) ? Infinity : value;
    }
    cards.sort((a, b) => a.rank - b.rank || names.compare(a.name, b.name));
    byId("gallery").append(...cards.map(({ card }) => card));
  }

  function filter() {
    const folded = (text) => text.normalize().toLowerCase();
    const wanted = folded(byId("filter").value);
    for (const { card, name } of cards) card.hidden = !folded(name).includes(wanted);
    byId("count").textContent = wanted && `${cards.filter(({ card }) => !card.hidden).length} of ${cards.length}`;
  }

  byId("order").onchange = sort;
  byId("filter").oninput = filter;
  sort();
}
