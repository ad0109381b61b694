import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import org.oarlock.ElementType;
import org.oarlock.Model;
import org.oarlock.Tensor;

/** See caller.c. */
public final class Caller {
  public static void main(String[] args) throws IOException {
    Model model = Model.loader().threads(1).load(args[0]);
    Tensor[] inputs = {Tensor.allocate(ElementType.FLOAT32, 1, Integer.parseInt(args[1]))};
    Tensor[] kept = new Tensor[1];
    int runs = Integer.parseInt(args[2]);
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    while (lines.readLine() != null) {
      long start = System.nanoTime();
      for (int i = 0; i < runs; i++) model.runInto(inputs, kept);
      long middle = System.nanoTime();
      for (int i = 0; i < runs; i++) model.run(inputs).close();
      System.out.println((middle - start) / runs + " " + (System.nanoTime() - middle) / runs);
    }
  }
}
