// Display pieces are not for sale.
const cell = document.querySelector(".f-stock td");
cell.textContent = Math.max(0, Number(cell.textContent) - $held_back);
