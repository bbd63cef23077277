name: A small clinic
version: 1
start: desk
nodes:
  "007": {x: 0, y: 9}
  desk: {x: 0, y: 0, tags: [staffed]}
  café: {x: 14, y: 3, tags: [staffed]}
  ward 2: {x: 40, y: 3}
edges:
  - [desk, café, 100]
  - [desk, "007", 45]
  - {from: café, to: ward 2, minutes: 2.5}
  - {from: ward 2, to: desk, one_way: true}
