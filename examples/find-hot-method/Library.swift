// A lending library with two faults: one method takes nearly all the time, and loans are never freed.
final class Book {
    let title: String
    var loan: Loan?

    init(title: String) {
        self.title = title
    }
}

final class Loan {
    let book: Book  // The book holds its loan too, so neither dies.

    init(book: Book) {
        self.book = book
    }
}

final class Catalog {
    private var books: [Book] = []

    func add(_ title: String) {
        books.append(Book(title: title))
    }

    func find(_ title: String) -> Book? {
        books.first { $0.title.lowercased() == title.lowercased() }
    }

    func lend(_ title: String) -> Bool {
        guard let found: Book = find(title), found.loan == nil else { return false }
        found.loan = Loan(book: found)
        return true
    }
}

func openForADay() -> Int {
    let catalog: Catalog = Catalog()
    for number: Int in 1...500 { catalog.add("The Collected Works, Volume \(number)") }
    return (401...500).filter { catalog.lend("the collected works, volume \($0)") }.count
}

print("lent", openForADay())
