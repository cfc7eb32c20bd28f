"""Lower bounds and proofs.

(d, K) is proved on minors, atoms and reduced graphs, and carried back to the whole graph G. For d these steps are
standard. This is why they hold for K too. `tests/solvers/proof/test_claims.py` checks each claim.

K counts cliques. Joining each variable to its parents gives the order's filled graph: a chordal graph that holds G.
Conversely, every chordal graph H that holds G has an order whose filled graph lies within H: the reverse of a perfect
elimination order. Each clique of the filled graph is its last variable with some of that one's parents. So the largest
cliques have d + 1 nodes, and there are exactly K of them. Write k(G, d) for the fewest cliques of d + 1 nodes in any
chordal graph that holds G and has no larger clique, or ∞ if there is none. The least d is the first with a finite k(G,
d), and the least K is that value. So whatever keeps or bounds k(G, d) for each d does the same for (d, K).

Minors. If M is a minor of G, then k(M, d) ≤ k(G, d). Let H attain k(G, d). After deleting an edge of G, H still serves,
and after deleting a node, H less that node serves. Now contract the edge uv to a node x. H/uv is chordal and holds
G/uv. Take a clique Q of H/uv that contains x. In H, all of Q − x is adjacent to u, or all of it to v. Otherwise some a
in Q sees only u and some b sees only v, and a, u, v, b is a cycle with no chord. So replacing x by u or by v turns Q
into a clique of H of the same size. Cliques without x are cliques of H already, and different cliques give different
cliques. H/uv therefore has no more cliques of any size than H.

Clique separators. Let G be the union of A and B, which share only a clique S. For d ≥ |S|, k(G, d) = k(A, d) + k(B, d).
A chordal graph that holds G restricts to one on A and one on B. No clique of d + 1 nodes lies in both, since S is
smaller, which gives ≥. Two chordal graphs glued along S make a chordal graph, each of whose cliques lies on one side,
which gives ≤. Disconnected graphs are the case of an empty S. The prover splits only where S is the whole neighbourhood
of a connected set. Contracting that set gives a clique of |S| + 1 nodes, so d ≥ |S| for every order.

Reductions. Each rule puts some nodes last, removes them, and makes their s neighbours a clique, which leaves G'. For a
simplicial node that clique is a separator already, so for d ≥ s, k(G, d) = k(G', d), plus 1 if d = s. The other two
rules apply only where s is below a proved bound on d. If G' is a minor of G, then k(G, d) = k(G', d) for every d > s:
the minor gives ≥, and any order of G', followed by the removed nodes, adds only parent sets of size s, which gives ≤.
It remains to see that G' is a minor.

- An almost simplicial node's neighbours are a clique but for one, u. Contracting the node into u joins u to the others.
- Twins are at least s − 1 nodes with the same s neighbours. Contracting s − 1 of them, each into another neighbour,
  joins every pair of neighbours. The rest are deleted.

These two rules may add parent sets of the smaller sizes, whose counts are never claimed optimal. They may also hide
triangulations with the same (d, K), so the tie-break on the fit works on the whole graph.
"""
